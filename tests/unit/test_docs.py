"""The manual's examples are valid, and what it names exists."""

import re
import runpy
import shlex
from collections.abc import Mapping

import pytest
import yaml
from ansible.parsing.plugin_docs import read_docstring
from ansible_collections.edpm.compute.plugins.plugin_utils._inputs import spec

from edpm_runner.cli import arguments
from tests.support.runner import CATALOG, CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("roles/*/README.md")])
# It sets our variables beside those of other tools.
FOREIGN_NAMES_IN = ("coming-from.md", "operator.md")
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
SOURCE = "".join(path.read_text() for top in ("plugins", "src") for path in sorted((CHECKOUT / top).rglob("*.py")))

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))


class Loader(yaml.SafeLoader):
    pass


Loader.add_multi_constructor("!", lambda loader, _, node: loader.construct_scalar(node))


def text_of(page):
    """Less the role that CONTRIBUTING.md adds, which test_added_role.py deploys."""
    return re.sub(r"(?s)\n## Add a role\n.*?(?=\n## |\Z)", "", page.read_text())


def blocks(text, *languages):
    return [body for _, language, body in FENCE.findall(text) if language in languages]


def spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", FENCE.sub("", text))]


def pairs_in(value):
    for key, item in (
        value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield key, item
        yield from pairs_in(item)


def check_variable(name, value):
    if name == "edpm_common_role":  # The roles set it among themselves.
        return
    assert name in spec.options(), f"{name} is no variable"
    # A template may give any type.
    if not (isinstance(value, str) and "{{" in value):
        spec.convert(name, value)


def options_of_module(name):
    doc = read_docstring(str(CHECKOUT / f"plugins/modules/{name}.py"))["doc"]
    options = dict(doc.get("options", {}))
    for fragment in doc.get("extends_documentation_fragment", ()):
        path = CHECKOUT / f"plugins/doc_fragments/{fragment.rpartition('.')[2]}.py"
        options |= yaml.safe_load(runpy.run_path(str(path))["ModuleDocFragment"].DOCUMENTATION)["options"]
    return options


def check_arguments(module, options, arguments):
    required = {name for name, option in options.items() if option.get("required")}
    assert required <= arguments.keys() <= options.keys(), f"{module} has other options"
    for name, value in arguments.items():
        if "{{" not in str(value) and "choices" in options[name]:
            assert value in options[name]["choices"], f"{name} is not valid"
        for item in value if "suboptions" in options[name] and isinstance(value, list) else ():
            check_arguments(module, options[name]["suboptions"], item)


def check_yaml(text):
    for name, value in pairs_in(list(yaml.load_all(text, Loader))):
        if str(name).startswith("edpm_") or name in spec.options():
            check_variable(name, value)
        elif str(name).startswith("edpm.compute.") and isinstance(value, Mapping):
            check_arguments(name, options_of_module(name.rpartition(".")[2]), value)


def commands(text):
    """Each call of edpm-runner, in a block or in a sentence, as its words."""
    lines = [
        line for body in blocks(text, "", "console", "sh", "bash") for line in body.replace("\\\n", " ").split("\n")
    ]
    for line in (*lines, *spans(text)):
        if call := re.match(r"\s*(?:\$ )?(?:\w+=\S+ |\./dev lab exec -- )*edpm-runner (.*)", line):
            lexer = shlex.shlex(call[1], posix=True, punctuation_chars="|&;>")
            lexer.whitespace_split = True
            words = list(lexer)
            yield words[: next((n for n, word in enumerate(words) if word[0:1] in "|&;>"), len(words))]


def check_command(words):
    try:
        options = arguments.parser().parse_args(words)
    except SystemExit as stopped:
        assert stopped.code == 0, f"edpm-runner {shlex.join(words)} does not parse"  # noqa: PT017
        return
    if (name := getattr(options, "playbook", None)) and not name.endswith(".yml") and not name.isupper():
        CATALOG.find(name, CHECKOUT)
    for text in getattr(options, "extra_vars", ()):
        if text.startswith("{"):
            check_yaml(text)
        for name, value in re.findall(r"\b(edpm_\w+)=(\S*)", text):
            check_variable(name, value)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_yaml_blocks_parse_and_their_variables_are_valid(page):
    for text in blocks(text_of(page), "yaml", "yml", "json"):
        check_yaml(text)


@every_page
def test_commands_parse(page):
    for words in commands(page.read_text()):
        check_command(words)


@every_page
def test_the_playbooks_roles_modules_and_variables_named_exist(page):
    text = text_of(page)
    roles = {path.name for path in (CHECKOUT / "roles").iterdir()}
    plugins = {path.stem for pattern in ("playbooks/*.yml", "plugins/*/*.py") for path in CHECKOUT.glob(pattern)}
    assert set(re.findall(r"\bedpm\.compute\.(\w+)\b(?![*<])", text)) <= roles | plugins
    assert set(re.findall(r"(?<![Ii]ts )[Pp]laybook\s+`(\w+)`", text)) <= set(CATALOG.playbooks)
    named = {found[1] for span in spans(text) if (found := re.match(r"(edpm_\w+)($|[:=])", span))}
    unknown = {name for name in named - roles - set(spec.options()) if not re.search(rf"\b{name}\b", SOURCE)}
    assert not unknown or page.name in FOREIGN_NAMES_IN


@every_page
def test_relative_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", FENCE.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_each_how_to_starts_with_a_command_and_its_output():
    rows = re.findall(r"(?m)^\| How to .*", (CHECKOUT / "README.md").read_text())
    pages = re.findall(r"\((docs/[\w-]+\.md)\)", "".join(rows))
    start = re.compile(r"# .*\n\n(?:.+\n\n)?```console\n(\$ .*\n)+([^$`]|```\n\n.*\n.*\n\n```json)")
    assert len(pages) > 20
    assert [page for page in pages if not start.match((CHECKOUT / page).read_text())] == []


def test_the_example_inventory_is_valid():
    for path in (CHECKOUT / "examples/inventory").rglob("*.yml"):
        check_yaml(path.read_text())


def test_the_messages_in_troubleshooting_are_the_products():
    page = (CHECKOUT / "docs/troubleshooting.md").read_text().partition("## No error")[0]
    quoted = [span for cell in re.findall(r"^\| (`.*?) \|", page, re.MULTILINE) for span in spans(cell)]
    joined = re.sub(r'"\n\s*f?"', "", SOURCE)
    assert len(quoted) > 10
    assert [message for message in quoted if message not in joined] == []


@pytest.mark.parametrize(
    "text",
    [
        "```yaml\na: [\n```",
        "```yaml\nedpm_nova_pasword: a\n```",
        "  ```yaml\n  - vars: {edpm_nova_images_type: ceph}\n  ```",
        "```yaml\nedpm.compute.libvirt_secret: {secret: a}\n```",
        "```yaml\nedpm.compute.libvirt_secret: {secrets: [{name: a}]}\n```",
        "```yaml\nedpm.compute.libvirt_secret: {uuid: a, state: gone}\n```",
        "```console\n$ edpm-runner run \\\n  --forse\n```",
        "Run `edpm-runner run\nlibvirtd`.",
        "`edpm-runner plan -e edpm_nova_debug=perhaps`",
    ],
)
def test_a_wrong_example_is_found(text):
    def check():
        for body in blocks(text, "yaml"):
            check_yaml(body)
        for words in commands(text):
            check_command(words)

    with pytest.raises(
        Exception, match=r"while parsing|is no variable|is not valid|does not parse|no playbook|other options"
    ):
        check()
