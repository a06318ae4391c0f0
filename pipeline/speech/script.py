"""English text as the words that are said for it, and the phones of words that no dictionary has."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from num2words import num2words

_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_TOKEN = re.compile(
    r"\d{1,2}:\d\d(?!\d)"  # a time of day
    r"|(?:1/[24]|3/4)(?![\d/])"  # a common fraction
    rf"|[$£€]{_NUMBER}(?: (?:thousand|[mb]illion|trillion)\b)?"  # money
    rf"|(?:(?<!\S)-)?{_NUMBER}(?:(?:st|nd|rd|th|'?s)\b)?"  # a number, with any sign and ending
    r"|[a-z]+(?:'[a-z]+)*|[&%+=@°]"  # a word, or a sign that is spoken
)
_SUBTITLE_MARKUP = re.compile(r"(?m)^(?:\d+\r?\n)?.*\d\d:\d\d[.,]\d+ --> .*$|\AWEBVTT.*|</?[a-z][^<>\n]*>")
_PLAIN = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "`": "'", "´": "'", "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o"})
_PLAIN |= str.maketrans({"½": " 1/2 ", "¼": " 1/4 ", "¾": " 3/4 ", "−": "-"})
_SAID_AS = {
    "&": "and",
    "%": "percent",
    "+": "plus",
    "=": "equals",
    "@": "at",
    "°": "degrees",
    "1/2": "half|a half|one half|and a half",
    "1/4": "quarter|a quarter|one quarter|and a quarter",
    "3/4": "three quarters|and three quarters",
    "vs": "versus",
    "mr": "mister",
    "mrs": "missus",
    "dr": "doctor|drive",
    "st": "saint|street",
    "prof": "professor",
    "km": "kilometers",
    "kg": "kilograms",
    "cm": "centimeters",
    "mph": "miles per hour",
    "etc": "et cetera",
}
_MONEY = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
_MOST_DIGITS = 15  # A longer number is said digit by digit.
_LONGEST_INITIALS = 5  # An unknown word of up to this many letters may be spelled out.
_LONGEST_WORD = 40  # More letters than this are not a word.

# Each pattern of letters is tried in this order, and gives these phones. Lips need no finer rules.
_SPELLINGS = {
    "tch": "CH",
    "sch": "SH",
    "[ts]ion": "SH AH N",
    "ch": "CH",
    "sh": "SH",
    "zh": "ZH",
    "th": "TH",
    "ph": "F",
    "wh": "W",
    "qu": "K W",
    "ng": "NG",
    "^kn": "N",
    "^wr": "R",
    "mb$": "M",
    "igh": "AY",
    "(?<=[aeiou])g?h\\b": "",
    "c(?=[eiy])": "S",
    "^x": "Z",
    "x": "K S",
    "oo+|ew|ue": "UW",
    "ee+|ea|ie|ey$": "IY",
    "a[iy]|e[iy]": "EY",
    "o[iy]": "OY",
    "oa|ow|oe|eau": "OW",
    "ou": "AW",
    "a[uw]": "AO",
    "[eiu]r(?![aeiouy])": "ER",
    "ar": "AA R",
    "or": "AO R",
    "a(?=[^aeiou]e$)": "EY",
    "i(?=[^aeiou]e$)": "AY",
    "(?<=..[^aeiou])e$": "",
    "y(?=[aeiou])": "Y",
    "[iy]$": "IY",
    "a$": "AH",
    "o(?=[^aeiou][aeiouy]|$)": "OW",
    "u(?=[^aeiou][aeiouy]|$)": "UW",
    "a": "AA",
    "e": "EH",
    "[iy]": "IH",
    "o": "AA",
    "u": "AH",
    "[cq]": "K",
    "j": "JH",
    "h": "HH",
    **{letter: letter.upper() for letter in "bdfgklmnprstvwz"},
}
_SPELLING = re.compile("|".join(f"({pattern})" for pattern in _SPELLINGS))


@dataclass(frozen=True)
class Token:
    """A word, number or sign as it is `written`, and its `readings`. Each is one way to say it, as lower-case words."""

    written: str
    readings: tuple[tuple[str, ...], ...]


def tokens_of(text: str, is_known: Callable[[str], bool]) -> list[Token]:
    """Split text into tokens, without punctuation, accents and subtitles' times. `is_known` asks the dictionary."""
    letters = unicodedata.normalize("NFKD", _SUBTITLE_MARKUP.sub("", text).lower().translate(_PLAIN))
    plain = "".join(letter for letter in letters if unicodedata.category(letter) not in ("Mn", "Cf"))
    return [
        Token(written, tuple(dict.fromkeys(tuple(re.findall("[a-z']+", one)) for one in _readings(written, is_known))))
        for written in _TOKEN.findall(plain)
        if len(written) <= _LONGEST_WORD
    ]


def sounded_out(word: str) -> str:
    """Return a guess at the phones of a word, such as a name, with spaces between them."""
    sounds = list(_SPELLINGS.values())
    phones = " ".join(sounds[(found.lastindex or 1) - 1] for found in _SPELLING.finditer(word)).split()
    return " ".join(phone for phone, _ in groupby(phones)) or "AH"


def _readings(written: str, is_known: Callable[[str], bool]) -> Iterator[str]:
    if written in _SAID_AS:
        yield from _SAID_AS[written].split("|")
    elif written[0].isalpha():
        yield written
        if len(written) <= _LONGEST_INITIALS and not is_known(written):
            yield " ".join(written.replace("'", ""))
    elif written[0] in _MONEY:
        yield from _money(written)
    elif written[0] == "-":  # This may also be the dash before a line of dialogue.
        yield from (f"{sign} {number}" for number in _numbers(written[1:]) for sign in ("", "minus", "negative"))
    elif ":" in written:
        hours, minutes = (num2words(int(number)) for number in written.split(":"))
        ends = ("", "o'clock") if minutes == "zero" else (minutes, f"oh {minutes}")
        yield from (f"{hours} {end}" for end in ends)
    else:
        yield from _numbers(written)


def _money(written: str) -> Iterator[str]:
    """Yield the ways to say a sum such as $4.50 or $2 million, with and without its currency."""
    unit, hundredths = _MONEY[written[0]]
    number, _, scale = written[1:].partition(" ")
    whole, _, part = number.partition(".")
    for amount in _numbers(number):
        yield from (f"{amount} {scale} {end}" for end in ("", unit, f"{unit}s"))
    if len(part) == 2 and not scale:
        joints, cents = ("", unit, f"{unit}s", f"{unit} and", f"{unit}s and"), num2words(int(part))
        for amount in _numbers(whole):
            yield from (f"{amount} {joint} {cents} {end}" for joint in joints for end in ("", hundredths))


def _numbers(written: str) -> Iterator[str]:
    """Yield the ways to say a number: as an amount, a year or its digits. It may be an ordinal, or a plural as 60s."""
    number = written.rstrip("stndrh'")
    whole, _, decimals = number.replace(",", "").partition(".")
    ending, digits = written[len(number) :], " ".join(num2words(int(digit)) for digit in whole)
    ways = [digits, digits.replace("zero", "oh")]
    if len(whole) <= _MOST_DIGITS:
        amount = num2words(int(whole), to="ordinal" if ending[:1] in ("n", "r", "t") or ending == "st" else "cardinal")
        ways += [amount, amount.replace(" and ", " "), re.sub("^one (?=[a-z])", "a ", amount)]
        ways += [num2words(int(whole), to="year")] if len(whole) == 4 else []
    after = " point " + " ".join(num2words(int(digit)) for digit in decimals) if decimals else ""
    for way in ways:
        yield re.sub("y$", "ie", way) + "s" if ending in ("s", "'s") else way + after
