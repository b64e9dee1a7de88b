from ansible_collections.edpm.compute.plugins.module_utils._openstack import ini
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.sampled_from("$\\{}a_ \t\"'#;=[]é\u2028")))
def test_any_line_of_text_comes_back_from_a_file(text):
    (read,) = ini.parse(ini.render([("a", "b", ini.escape(text))]), "test")
    assert (ini.unescape(read.written), ini.references(read.written)) == (text, [])


def test_a_diff_names_the_options_that_changed_and_hides_secrets():
    old = "[a]\nsame = 1\ngone = 2\npassword = old\n[b]\nstore = redis://u:old@h\n"
    new = "[a]\nsame = 1\npassword = new\n[b]\ndebug = true\n"
    assert sorted(ini.describe(old, new).splitlines()) == [
        "+[a] password = (hidden)",
        "+[b] debug = true",
        "-[a] gone = 2",
        "-[a] password = (hidden)",
        "-[b] store = (hidden)",
    ]
