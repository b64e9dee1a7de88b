"""The disks of the lab's guests. Each is one boot sector, so it costs next to nothing even when emulated twice over."""

import struct

# Emulated twice over, the timer's 18 ticks a second would take a fifth of the host's CPU. Let it count down only once.
_NO_TICKS = "fa b030 e643 30c0 e640 e640"
_OBEYS_ACPI = (
    "e4a1 24fd e6a1"  # Unmask ACPI's interrupt, IRQ 9.
    "ba0206 b80001 ef"  # Enable the power button in ACPI's PM1 enable register, port 0x602.
    "fb f4 fa"  # Sleep until an interrupt.
    "ba0006 ed f6c401 74f4"  # Sleep again unless the status register, port 0x600, shows the button.
    "ba0406 b80020 ef f4"  # Power off through the control register, port 0x604.
)
_IGNORES_ACPI = "fb f4 ebfd"
# Glance and Nova refuse an image whose partition table is empty.
_PARTITION = struct.pack("<4xB3xII", 0x83, 1, 1)


def sector(acpi=True):
    """A guest that obeys the power button, or ignores it."""
    code = bytes.fromhex(_NO_TICKS + (_OBEYS_ACPI if acpi else _IGNORES_ACPI))
    return (code.ljust(446, b"\0") + _PARTITION).ljust(510, b"\0") + b"\x55\xaa"
