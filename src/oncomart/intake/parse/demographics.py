"""Sex and race as registration systems word them, for any column with these categories."""

import re
from collections.abc import Collection

from oncomart.intake.read.vocabulary import YES

_SEXES = {
    "female": "f|w|fem|female|woman|weiblich|frau|femme|f[ée]minin[eo]?|femenino|mujer|vrouw",
    "male": "m|male|man|m(ä|ae)nnlich|mann|homme|masculin[eo]?|hombre",
}
_OTHER_SEX = re.compile("o|x|other|intersex|non ?binary|diverse?|ambiguous")
_RACES = {
    "hispanic": r"hispanic|latin[oax]|mexican|puerto rican|cuban|chicano",
    "white": r"white|caucasian",
    "black": r"black|afr(ican|o) american",
    "asian_pacific": r"asian|pacific|hawaiian|chinese|japanese|filipino|korean|vietnamese|laotian"
    r"|hmong|kampuchean|thai|pakistani|samoan|tongan|chamorr(o|an)|guamanian|fiji|(micro|poly|mela)nesian",
    "native_american": r"american indian|alaskan? native|native american|native alaskan",
}
_NOT_HISPANIC = re.compile(
    r"\b(not|non|no)( ?(of |or )?(hispanic|latin[oax]|spanish)( a)?\b)+( origin)?"
)
_OTHER_RACE = re.compile(r"(some )?other( races?)?|(two or more|more than one|multi|mixed|bira).*")
_NOT_GIVEN = re.compile(
    r"u|un|und|unknown.*|.* unknown|un(specified|determined|differentiated|available|reported)"
    r"|indeterminate|not (specified|given|disclosed|asked|provided|collected|documented)"
    r"|(patient |pt )?(declined?|refused|unable|prefers? not|chooses? not|no answer).*"
)


def is_race(categories: Collection[str]) -> bool:
    return _RACES.keys() <= {*categories}


def says_hispanic(header: str, text: str) -> bool:
    """Of a cell in a column of ethnicity. Numbers are not read: files code them both ways."""
    word = text.strip().casefold()
    is_answer = word in YES and word.isalpha() and re.match(r"(is.?)?(hisp|latin)", header.lower())
    return bool(is_answer) or read_category(text, _RACES) == "hispanic"


def read_category(text: str, categories: Collection[str]) -> str:
    """The category meant, empty if the text says that it is not known, or else the text."""
    words = " ".join(re.findall(r"[^\W_]+", text.casefold()))
    if _SEXES.keys() <= {*categories}:
        if _OTHER_SEX.fullmatch(words):
            return "other" if "other" in categories else ""
        found = [sex for sex, names in _SEXES.items() if re.fullmatch(names, words)]
    elif is_race(categories):
        stated, words = words, _NOT_HISPANIC.sub("", words).strip()
        if stated and not words:
            return ""
        if re.search(r"\b(not|non) (white|black|asian|caucasian)", words):
            return text
        found = [race for race, names in _RACES.items() if re.search(rf"\b({names})\b", words)]
        if "hispanic" in found and not re.search(r"\b(not|non|no|unknown)\b", words):
            return "hispanic"
        if "hispanic" in found:
            return text
        if len(found) > 1 or _OTHER_RACE.fullmatch(words):
            return "other"
    else:
        return text
    return found[0] if found else "" if _NOT_GIVEN.fullmatch(words) else text
