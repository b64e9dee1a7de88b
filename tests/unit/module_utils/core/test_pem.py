import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core import pem

BLOCK = f"-----BEGIN CERTIFICATE-----\n{'A' * 64}\nBB==\n-----END CERTIFICATE-----\n"


@pytest.mark.parametrize(
    "text", [BLOCK, BLOCK.strip(), BLOCK.replace("\n", " \r\n  "), BLOCK.replace("\n", " "), f"subject=a\n{BLOCK}# end"]
)
def test_a_block_is_the_same_however_it_was_saved(text):
    assert [pem.rewrapped(block) for block in pem.blocks(text, "CERTIFICATE")] == [BLOCK]


@pytest.mark.parametrize(("text", "message"), [("", "holds no certificate"), (BLOCK + BLOCK[:50], "cut off")])
def test_a_missing_or_partial_block_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        pem.blocks(text, "CERTIFICATE")
