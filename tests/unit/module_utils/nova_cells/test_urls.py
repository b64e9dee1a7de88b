from urllib.parse import quote

import pytest
from ansible_collections.edpm.compute.plugins.module_utils._core.errors import OperatorError
from ansible_collections.edpm.compute.plugins.module_utils._nova_cells import urls
from hypothesis import given, settings
from hypothesis import strategies as st

# The letter Z stands only in passwords.
PASSWORDS = st.lists(st.sampled_from([*"@:/,?#&=$%[]{} \\'", "Z", "ZZ", "1"]), max_size=6).map(
    lambda middle: f"Z{''.join(middle)}Z"
)
FORMS = st.sampled_from(
    [
        "rabbit://nova:{0}@mq.example.com:5672/cell1?ssl=1",
        "rabbit://nova:{0}@a.example.com,nova:{0}@[2001:db8::1]:5672/",
        "mysql+pymysql://nova:{0}@db.example.com/nova?charset=utf8",
    ]
)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rabbit://u:p@a:5672,u:q@[::1]:5672/v?ssl=1", "rabbit://u:****@a:5672,u:****@[::1]:5672/v?ssl=1"),
        ("mysql://db/nova?user=u&password=p&charset=utf8", "mysql://db/nova?user=u&password=****&charset=utf8"),
        ("mysql://u:p@ss@db/nova", "mysql://****"),
        ("mysql://u:12/34@db/nova", "mysql://****"),
        (
            "{scheme}://{username}:{password}@{hostname}:{port}/a",
            "{scheme}://{username}:{password}@{hostname}:{port}/a",
        ),
        ("none:///", "none:///"),
        ("hunter2", "****"),
    ],
)
def test_mask(url, shown):
    assert urls.mask(url) == shown


@settings(derandomize=True, deadline=None, max_examples=500)
@given(FORMS, PASSWORDS)
def test_no_part_of_a_password_shows(form, password):
    url = form.format(password)
    assert "Z" not in urls.mask(url)
    assert "Z" not in urls.redact(f"cannot open {url} today", [])
    assert "Z" not in urls.redact(f"denied: {password}", [form.format(quote(password, safe=""))])


@settings(derandomize=True, deadline=None)
@given(FORMS, st.text(min_size=1))
def test_any_password_is_taken_once_it_is_encoded(form, password):
    url = form.format(quote(password, safe=""))
    urls.check("transport_url" if url.startswith("rabbit") else "database_connection", url)
    assert urls.mask(url) == form.format("****")


@pytest.mark.parametrize(
    ("option", "url", "words"),
    [
        ("transport_url", "mq.example.com", "is not a URL like rabbit://"),
        ("transport_url", "rabbit://u:Z/Z@mq/", "Percent-encode"),
        ("transport_url", "rabbit://u:Z#Z@mq/", "Percent-encode"),
        ("transport_url", "rabbit://u:Z,Z@mq/", "Percent-encode"),
        ("transport_url", "rabbit://u:Z@mq/\n[api_database]\nconnection = x", "is not a URL"),
        ("transport_url", "rabbit://u:Z@mq:port/", "is not a URL"),
        pytest.param("transport_url", "rabbit://u:Z@mq/".ljust(8193, "v"), "8193 characters, .* is 8192", id="long"),
        ("database_connection", "mysql://u:Z@Z@db/nova", "Percent-encode"),
        ("database_connection", "mysql://u:Z{{Z@db/nova", "brace"),
        ("database_connection", "mysql://u:Z@{hostname}/nova", "template with a password"),
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(option, url, words):
    with pytest.raises(OperatorError, match=words) as caught:
        urls.check(option, url)
    assert "Z" not in str(caught.value)
