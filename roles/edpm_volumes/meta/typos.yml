---
own_prefix: true
