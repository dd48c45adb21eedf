"""Fills paths into the shell command of `--stack`, so that each arrives as text however it is quoted.

A path of plain letters is written in as it is. Any other stays out of the command: its place gets a reference to a
variable, quoted to suit, and a shell never runs what a variable expands to. In the script of an inner shell, as after
`bash -c`, the reference is escaped so that the innermost shell is the one that expands it.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

from sim_nodes.core.errors import InvalidSettingError
from sim_nodes.ros.launch.shell_syntax import EXPANSION, FIRST_MARK, MARK, Command, Quoting, Script, Word

_PLAIN = re.compile(r"[\w@%+=:,./-]+")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=")
_SHELL = re.compile(r"(ba|da|a|z|k|mk)?sh")
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+][a-zA-Z]*[oO]|--rcfile|--init-file")
_BEFORE_A_COMMAND = ("!", "{", "if", "then", "elif", "else", "while", "until", "do", "time", "command", "builtin")
_STANDARD_INPUT = ("-", "/dev/stdin")

# These programs run an argument as code, in a language or on a host where we cannot quote for it.
# Each has the option that the code follows. The last is a program that a variable names.
_CODE_OPTIONS = {
    r"python[\d.]*|pypy\d*|fish|t?csh": r"-[a-zA-Z]*c",
    r"perl|ruby|lua[\d.]*|Rscript|julia": r"-[a-zA-Z]*[eE]",
    r"node|nodejs": r"-[ep]|--eval|--print",
    r"php": r"-r",
    r"su|runuser|sg|flock|script": r"-[a-zA-Z]*c|--command",
    r"xterm|konsole|[\w-]+-terminal(-emulator)?|terminator": r"-e|--command",
    r"env": r"-S|--split-string",
    r"gdb": r"-i?ex",
    f".*{EXPANSION}": r"-[a-z]*c",
}
_READS_CODE = re.compile(r"python[\d.]*|pypy\d*|fish|t?csh|perl|ruby|lua[\d.]*|julia|node|nodejs|php|su|at|batch")
_JOINS_ARGUMENTS = ("ssh", "watch", "parallel", "tmux", "alias")
_TAKES_A_PROGRAM = ("sed", "awk", "gawk", "mawk")


def variable_of(name: str) -> str:
    return f"SIM_NODES_{name.upper()}"


def filled(command: str, paths: Mapping[str, str]) -> str:
    """Return the command with each {name} filled in. It needs each path in the variable `variable_of(name)`."""
    names: dict[str, str] = {}

    def mark(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if _PLAIN.fullmatch(paths[name]):
            return paths[name]
        letter = chr(FIRST_MARK + len(names))
        names[letter] = name
        return letter

    marked = re.sub(rf"(?<!\$)\{{({'|'.join(paths)})\}}", mark, command)
    if not names:
        return marked
    texts = _Filler(names, paths).texts(marked)
    return MARK.sub(lambda found: texts[found[0]], marked)


class _Filler:
    def __init__(self, names: Mapping[str, str], paths: Mapping[str, str]) -> None:
        self._names = names
        self._paths = paths
        self._holders: dict[str, str] = {}  # For each of the user's variables that holds a path, this has its mark.

    def texts(self, source: str) -> dict[str, str]:
        """Return the text that takes the place of each mark in this script."""
        script = Script(source)
        texts = {}
        for command in script.commands:
            self._note_assignments(command)
            self._refuse_other_languages(command)
            for reader, words in _inner_scripts(command):
                where = f"expanded into the script that `{reader}` runs"
                self._refuse_any(" ".join(word.expansions for word in words), where)
                if command.upstream and words is command.inputs:
                    self._refuse_any(command.upstream, f"piped into `{reader}`")
                for mark, text in self.texts(" ".join(word.text for word in words)).items():
                    texts[mark] = self._escaped(mark, text, script.quoting[mark])
        for body, quoting in script.backticks:
            special = '\\`"' if quoting is Quoting.DOUBLE else "\\`"
            texts |= {mark: _with_backslashes(text, special) for mark, text in self.texts(body).items()}
        for mark in MARK.findall(source):
            if mark not in texts:
                texts[mark] = self._reference(mark, script.quoting.get(mark, Quoting.COMMENT))
        return texts

    def _reference(self, mark: str, quoting: Quoting) -> str:
        path = self._paths[self._names[mark]]
        if not path:
            return "''" if quoting is Quoting.BARE else ""
        reference = f"${{{variable_of(self._names[mark])}?}}"  # It fails aloud if sudo or docker drops the variable.
        if quoting is Quoting.BARE:
            return f'"{reference}"'
        if quoting is Quoting.SINGLE:
            return f"'\"{reference}\"'"
        if quoting in (Quoting.DOUBLE, Quoting.DOCUMENT, Quoting.COMMENT):
            return reference
        if quoting is Quoting.LITERAL_DOCUMENT and "\n" not in path:
            return path  # Nothing is expanded here, and only a new line could end the document.
        raise self._refusal(mark, quoting.value)

    def _escaped(self, mark: str, text: str, quoting: Quoting) -> str:
        """Return what the shell turns into `text`."""
        if quoting is Quoting.BARE:
            return "'" + text.replace("'", "'\\''") + "'"
        if quoting is Quoting.SINGLE:
            return text.replace("'", "'\\''")
        if quoting is Quoting.DOUBLE:
            return _with_backslashes(text, '\\$`"')
        if quoting is Quoting.DOCUMENT:
            return _with_backslashes(text, "\\$`")
        if quoting is Quoting.LITERAL_DOCUMENT:
            return text
        raise self._refusal(mark, quoting.value)

    def _note_assignments(self, command: Command) -> None:
        for word in command.words:
            assignment = _ASSIGNMENT.match(word.text)
            mark = self._first_mark(_source_of([word]))
            if assignment and mark:
                self._holders[assignment[1]] = mark
        if len(command.words) > 2 and command.words[0].text == "for":
            if mark := self._first_mark(_source_of(command.words)):
                self._holders[command.words[1].text] = mark

    def _refuse_other_languages(self, command: Command) -> None:
        for place, word in enumerate(command.words):
            program = _program(word)
            arguments = command.words[place + 1 :]
            if program in _JOINS_ARGUMENTS:
                self._refuse_any(_source_of([*arguments, *command.inputs]), f"in the command that `{program}` runs")
            if program in _TAKES_A_PROGRAM:
                code = [argument for argument in arguments if not MARK.match(argument.text)]
                self._refuse_any(_source_of(code), f"in a program for `{program}`")
            if _READS_CODE.fullmatch(program) and _names_no_script(arguments):
                self._refuse_any(_source_of(command.inputs) + command.upstream, f"in code that `{program}` reads")
            for programs, option in _CODE_OPTIONS.items():
                if re.fullmatch(programs, program):
                    self._refuse_code_after(option, program.replace(EXPANSION, "$..."), arguments)

    def _refuse_code_after(self, option: str, program: str, arguments: Sequence[Word]) -> None:
        for place, argument in enumerate(arguments):
            if found := re.match(option, argument.text):
                code = arguments[place + 1 : place + 2] if found[0] == argument.text else [argument]
                self._refuse_any(_source_of(code), f"in the code after `{program} {found[0]}`")
            elif re.fullmatch(r"-m|.*\.(py|pl|rb|js|php|lua)", argument.text):
                return  # The options from here on are the script's own.

    def _first_mark(self, source: str) -> str:
        """Return the mark of a path that is in this source, itself or by way of a variable."""
        held = [self._holders.get(name, "") for name in re.findall(r"\$\{?(\w+)", source)]
        return next((mark for mark in MARK.findall(source) + held if mark and self._paths[self._names[mark]]), "")

    def _refuse_any(self, source: str, where: str) -> None:
        if mark := self._first_mark(source):
            raise self._refusal(mark, where)

    def _refusal(self, mark: str, where: str) -> InvalidSettingError:
        name = self._names[mark]
        return InvalidSettingError(
            f"--stack: {{{name}}} is {where}, and there the path {self._paths[name]!r} would not stay text. "
            f"Pass it as an argument of its own, or read the variable {variable_of(name)} where it is needed"
        )


def _inner_scripts(command: Command) -> Iterator[tuple[str, Sequence[Word]]]:
    """Yield each program in the command that reads words as a shell script, with those words."""
    is_first = True
    for place, word in enumerate(command.words):
        program = _program(word)
        arguments = command.words[place + 1 :]
        if is_first and program in ("eval", "trap"):
            yield program, arguments
            return
        if _SHELL.fullmatch(program) or (is_first and program in ("source", ".")):
            flags, operands = _shell_options(arguments)
            if "c" in flags:
                yield f"{program} -c", operands[:1]
            elif "s" in flags or not operands or operands[0].text in _STANDARD_INPUT:
                yield program, command.inputs
        if word.text not in _BEFORE_A_COMMAND and not _ASSIGNMENT.match(word.text):
            is_first = False


def _shell_options(arguments: Sequence[Word]) -> tuple[str, Sequence[Word]]:
    """Return the letters of a shell's options, and the words after them."""
    flags = ""
    place = 0
    while place < len(arguments) and arguments[place].text.startswith(("-", "+")):
        option = arguments[place].text
        if not option.startswith("--"):
            flags += option
        place += 2 if _SHELL_OPTION_WITH_VALUE.fullmatch(option) else 1
    return flags, arguments[place:]


def _names_no_script(arguments: Sequence[Word]) -> bool:
    texts = (argument.text for argument in arguments)
    operands = itertools.dropwhile(lambda text: text.startswith("-") and text != "-", texts)
    return next(operands, "-") in _STANDARD_INPUT


def _program(word: Word) -> str:
    return word.text.rpartition("/")[2]


def _source_of(words: Sequence[Word]) -> str:
    return " ".join(f"{word.text} {word.expansions}" for word in words)


def _with_backslashes(text: str, special: str) -> str:
    return "".join("\\" + letter if letter in special else letter for letter in text)
