"""The types, the catalog of roles and playbooks, and the decision of what is pending."""
