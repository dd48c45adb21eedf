"""Paths in `--stack`, judged by what real shells make of the command."""

import os
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.ros.launch.placeholders import filled

AWKWARD = '/my  town/it\'s "so" $(touch MARK) `touch MARK` ;touch MARK; * [a] \\n \\ $HOME # {map} é'
PATHS = ["/plain/town", AWKWARD, AWKWARD + "\nEOF\ntouch MARK\n/end"]
FORMS = [
    "printf '<%s>' {map}",
    'printf "<%s>" "{map}"',
    "printf '<%s>' '{map}'",
    "printf %s \\<{map}\\>",
    "printf %s '<{map}>'",
    'printf %s "<{map}>"',
    "# it's {map}\nprintf '<%s>' {map} # and \"{map}",
    "M={map}; printf '<%s>' \"$M\"",
    "printf '<%s>' \"${UNSET:-{map}}\"",
    "printf '<%s>' ${UNSET:-{map}}",
    "printf '<%s>' \"$(printf %s {map})\"",
    'printf "<%s>" "$( (printf %s "{map}") )"',
    "printf '<%s>' \"`printf %s {map}`\"",
    "M=`printf %s '{map}'`; printf '<%s>' \"$M\"",
    "bash -c \"printf '<%s>' {map}\"",
    "bash -c \"printf '<%s>' '{map}'\"",
    'bash -c "printf \'<%s>\' \\"{map}\\""',
    'sh -c \'printf "<%s>" "{map}"\'',
    "sh -c 'printf \"<%s>\" {map}'",
    "sh -c 'printf \"<%s>\" '{map}",
    'sh -c \'printf "<%s>" "$1"\' sh {map}',
    "A=1 timeout 9 /bin/bash --norc -euo pipefail -c \"true && printf '<%s>' {map}\" 2>&1",
    'bash -c "sh -c \'printf \\"<%s>\\" {map}\'"',
    'printf %s "$(bash -c "printf \'<%s>\' {map}")"',
    "eval \"printf '<%s>' {map}\"",
    "if true; then eval printf \"'<%s>'\" {map}; fi",
    "eval \"$(echo A=1)\"; printf '<%s>' {map}",
    "trap \"printf '<%s>' {map}\" EXIT",
    "case a in a) printf '<%s>' {map};; esac",
    "cat <<EOF\n<{map}>\nEOF",
    "cat <<-EOF >/dev/null\n\tit's {map}\n\tEOF\nprintf '<%s>' {map}",
    "bash <<EOF\nprintf '<%s>' {map}\nEOF",
    "sh -s <<'EOF'\nprintf '<%s>' \"{map}\"\nEOF",
    'bash -c \'sh <<< "printf \\"<%s>\\" {map}"\'',
    "perl -e 'print \"<$ARGV[0]>\"' {map}",
]
REFUSED = {
    "python3 -c \"open('{map}')\"": "the code after `python3 -c`",
    "timeout 5 perl -e 'print \"{map}\"'": "the code after `perl -e`",
    "bash -c \"python -uc 'print({map})'\"": "the code after `python -uc`",
    "$SHELL -c 'ls {map}'": "the code after `$... -c`",
    "su user -c 'ls {map}'": "the code after `su -c`",
    "python - <<EOF\nopen('{map}')\nEOF": "code that `python` reads",
    "ssh car ls {map}": "the command that `ssh` runs",
    "sed 's|MAP|{map}|' file": "a program for `sed`",
    "echo ls {map} | sh": "piped into `sh`",
    'bash -c "ls $(dirname {map})"': "expanded into the script that `bash -c` runs",
    'M={map}; sh -c "ls $M"': "expanded into the script that `sh -c` runs",
    "for m in {map}; do eval ls $m; done": "expanded into the script that `eval` runs",
    "source <(echo ls {map})": "expanded into the script that `source` runs",
    "echo $(( {map} ))": "in $((...))",
    "echo $'{map}'": "in $'...'",
    "echo \\{map}": "after a backslash",
    'echo "$(case a in a) echo {map};; esac)"': "after a `case`",
}


def output(shell, form, path, folder):
    command = filled(form, {"map": path})
    environment = {"PATH": os.environ["PATH"], "SIM_NODES_MAP": path}
    done = subprocess.run([shell, "-c", command], capture_output=True, env=environment, cwd=folder)
    assert not list(folder.iterdir())
    return os.fsdecode(done.stdout).removesuffix("\n")


@pytest.mark.parametrize("form", FORMS)
def test_a_path_arrives_as_text(tmp_path, form):
    for shell in ("sh", "bash"):
        for path in PATHS:
            assert output(shell, form, path, tmp_path) == f"<{path}>"


@given(st.sampled_from(FORMS), st.text(" \t\n'\"`$(){}[]*?\\;&|<>#!~a", max_size=12))
def test_any_path_arrives_as_text(tmp_path_factory, form, middle):
    path = f"/{middle}/map"
    assert output("sh", form, path, tmp_path_factory.mktemp("empty")) == f"<{path}>"


def test_a_literal_here_document_takes_any_path_of_one_line(tmp_path):
    form = "cat <<'EOF'\n<{map}> $HOME\nEOF"
    assert output("sh", form, AWKWARD, tmp_path) == f"<{AWKWARD}> $HOME"
    with pytest.raises(InvalidSettingError, match="here-document with a quoted delimiter"):
        filled(form, {"map": "/a\nEOF\nb"})


@pytest.mark.parametrize(("form", "where"), REFUSED.items())
def test_a_form_that_cannot_be_made_safe_is_refused_by_name_unless_the_path_is_plain(form, where):
    with pytest.raises(InvalidSettingError, match=r"\{map\} is .*" + re.escape(where)):
        filled(form, {"map": "/my town"})
    assert filled(form, {"map": "/town"}) == form.replace("{map}", "/town")


@pytest.mark.parametrize(
    "form",
    ["python stack.py -c {map}", "python -m stack -c {map}", "stack -c {map}", "bash {map}/run.sh", "sed 1d {map}"],
)
def test_an_argument_that_only_looks_like_code_is_filled_in(form):
    assert filled(form, {"map": "/my town"}) == form.replace("{map}", '"${SIM_NODES_MAP?}"')


@pytest.mark.parametrize(
    "form", ["printf '<%s>' {map} b", 'printf "<%s>" "{map}" b', "sh -c 'printf \"<%s>\" {map} b'"]
)
def test_no_path_is_an_empty_argument(tmp_path, form):
    assert output("sh", form, "", tmp_path) == "<><b>"
