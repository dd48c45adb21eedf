"""Reads a POSIX shell script far enough to know its commands, and how each marked place in it is quoted.

A mark is one character, a high surrogate, which no text from a command line contains. Nothing is refused for its
syntax: the shell does that. The rules are those of POSIX's "Shell Command Language", sections 2.2, 2.3, 2.6 and 2.7.
"""

import dataclasses
import enum
import re

FIRST_MARK = 0xD800
MARK = re.compile("[\ud800-\udbff]")
EXPANSION = "\x00"  # In a word's text, this stands for what the shell will expand.

_REDIRECTION = re.compile(r"\d*(<<<|<<-|<<|>>|<&|>&|<>|>\||<|>)[ \t]*")
_VARIABLE = re.compile(r"\$(\w+|[@*#?!$-])", re.ASCII)
_END_OF_WORD = " \t\n;&|()<>"


class Quoting(enum.Enum):
    """Each value says where a mark is, for messages."""

    BARE = "outside quotes"
    DOUBLE = "in double quotes"
    SINGLE = "in single quotes"
    DOCUMENT = "in a here-document"
    LITERAL_DOCUMENT = "in a here-document with a quoted delimiter"
    COMMENT = "in a comment"
    ESCAPED = "after a backslash"
    ARITHMETIC = "in $((...))"
    DOLLAR_SINGLE = "in $'...', which shells read differently"
    DELIMITER = "in a here-document's delimiter"
    AFTER_CASE = "after a `case` within $(...)"


@dataclasses.dataclass
class Word:
    text: str = ""  # The quotes are gone, and the marks are kept.
    expansions: str = ""  # This is the source of all that the shell expands in the word.


@dataclasses.dataclass
class Command:
    words: list[Word] = dataclasses.field(default_factory=list)
    inputs: list[Word] = dataclasses.field(default_factory=list)  # These are here-documents, here-strings and <(...).
    upstream: str = ""  # For a command after a pipe, this is the source before the pipe.


class Script:
    """`commands` includes those within $(...). What is in backticks is left unread, in `backticks`."""

    def __init__(self, source: str) -> None:
        self.commands: list[Command] = []
        self.quoting: dict[str, Quoting] = {}
        self.backticks: list[tuple[str, Quoting]] = []
        self._source = source
        self._at = 0
        self._documents: list[tuple[Word, str, bool, bool]] = []
        self._read_commands(nested=False)

    def _read_commands(self, nested: bool) -> None:
        """Read to the end or, if `nested`, past the closing parenthesis."""
        command = self._new_command()
        depth = 0
        has_case = False
        while letter := self._peek():
            if self._skip(" ") or self._skip("\t") or self._skip("\\\n"):
                continue
            if letter == "#":
                self._note(self._take_until("\n"), Quoting.COMMENT)
            elif self._peek(2) in ("<(", ">("):
                command.inputs.append(self._process_substitution())
            elif redirection := _REDIRECTION.match(self._source, self._at):
                self._at = redirection.end()
                self._read_redirection(redirection[1], command)
            elif letter not in _END_OF_WORD:
                command.words.append(self._word(_END_OF_WORD, Quoting.BARE))
                if command.words[-1].text == "case":
                    has_case = True
            else:
                is_pipe = not self._skip("||") and self._take(1) == "|"
                depth += {"(": 1, ")": -1}.get(letter, 0)
                if nested and depth < 0:
                    break
                if letter == "\n":
                    self._read_documents()
                if command.words or is_pipe:
                    command = self._new_command()
                if is_pipe:
                    command.upstream = self._source[: self._at]
        if nested and has_case:  # Its patterns end in a parenthesis, so we may have lost our place.
            self._note(self._source[self._at :], Quoting.AFTER_CASE)

    def _new_command(self) -> Command:
        self.commands.append(Command())
        return self.commands[-1]

    def _process_substitution(self) -> Word:
        start = self._at
        self._at += 2
        self._read_commands(nested=True)
        return Word(EXPANSION, self._source[start : self._at])

    def _read_redirection(self, operator: str, command: Command) -> None:
        start = self._at
        target = self._word(_END_OF_WORD, Quoting.BARE)
        if operator == "<<<":
            command.inputs.append(target)
        elif operator.startswith("<<"):
            self.quoting |= dict.fromkeys(MARK.findall(target.text), Quoting.DELIMITER)
            is_literal = target.text != self._source[start : self._at]
            command.inputs.append(Word())
            self._documents.append((command.inputs[-1], target.text, is_literal, operator == "<<-"))

    def _read_documents(self) -> None:
        """Read the bodies of the here-documents that the last line has opened."""
        documents = self._documents
        self._documents = []
        for body, delimiter, is_literal, strips_tabs in documents:
            tabs = "\t*" if strips_tabs else ""
            last_line = re.compile(f"^{tabs}{re.escape(delimiter)}$", re.MULTILINE).search(self._source, self._at)
            end, after = last_line.span() if last_line else (len(self._source), len(self._source))
            if is_literal:
                body.text = self._source[self._at : end]
                self._note(body.text, Quoting.LITERAL_DOCUMENT)
            while not is_literal and self._at < end:
                self._read_part(body, Quoting.DOCUMENT)
            self._at = after

    def _word(self, ends: str, quoting: Quoting) -> Word:
        word = Word()
        while self._peek() and self._peek() not in ends:
            self._read_part(word, quoting)
        return word

    def _read_part(self, word: Word, quoting: Quoting) -> None:
        """Add the next letter, quotation or expansion to the word."""
        start = self._at
        if self._read_expansion(quoting):
            word.text += EXPANSION
            word.expansions += self._source[start : self._at] + " "
        elif self._skip("\\"):
            word.text += self._escaped(quoting)
        elif quoting is Quoting.BARE and self._skip("'"):
            word.text += self._note(self._take_until("'"), Quoting.SINGLE)
            self._skip("'")
        elif quoting is Quoting.BARE and self._skip('"'):
            while self._peek() and not self._skip('"'):
                self._read_part(word, Quoting.DOUBLE)
        else:
            word.text += self._note(self._take(1), quoting)

    def _escaped(self, quoting: Quoting) -> str:
        letter = self._note(self._take(1), Quoting.ESCAPED)
        if letter == "\n":
            return ""
        is_special = quoting is Quoting.BARE or letter in ('$`\\"' if quoting is Quoting.DOUBLE else "$`\\")
        return letter if is_special else "\\" + letter

    def _read_expansion(self, quoting: Quoting) -> bool:
        if self._skip("$(("):
            self._note(self._take_until("))"), Quoting.ARITHMETIC)
            self._skip("))")
        elif self._skip("$("):
            self._read_commands(nested=True)
        elif self._skip("${"):
            while self._peek() and not self._skip("}"):
                self._read_part(Word(), Quoting.BARE if self._peek() == '"' else quoting)
        elif quoting is Quoting.BARE and self._skip("$'"):
            self._note(self._take_until_unescaped("'"), Quoting.DOLLAR_SINGLE)
        elif self._skip("`"):
            special = r'\\([$`\\"])' if quoting is Quoting.DOUBLE else r"\\([$`\\])"
            self.backticks.append((re.sub(special, r"\1", self._take_until_unescaped("`")), quoting))
        elif variable := _VARIABLE.match(self._source, self._at):
            self._at = variable.end()
        else:
            return False
        return True

    def _note(self, text: str, quoting: Quoting) -> str:
        for mark in MARK.findall(text):
            self.quoting.setdefault(mark, quoting)
        return text

    def _peek(self, count: int = 1) -> str:
        return self._source[self._at : self._at + count]

    def _take(self, count: int) -> str:
        text = self._peek(count)
        self._at += len(text)
        return text

    def _skip(self, text: str) -> bool:
        """Move past the text if it comes next, and say whether it did."""
        if self._peek(len(text)) != text:
            return False
        self._at += len(text)
        return True

    def _take_until(self, end: str) -> str:
        return self._take(len(self._source[self._at :].partition(end)[0]))

    def _take_until_unescaped(self, end: str) -> str:
        text = ""
        while self._peek() and not self._skip(end):
            text += self._take(2 if self._peek() == "\\" else 1)
        return text
