"""Which of a candidate's settings may be published. Text is withheld unless known harmless."""

import re
from typing import Any

from faircmp_report.contract.candidates import CandidateSpec, Declared, Dimension
from faircmp_report.contract.environment import REFERENCE

WITHHELD = "(withheld)"

# Their estimators take text only to choose among options.
_LIBRARIES = {"sklearn", "lightgbm", "xgboost", "catboost", "imblearn"}
# The last words of parameter names whose text chooses an option, or names a file or a column.
_OPTION = re.compile(
    "activation|aggregation|algorithm|architecture|average|backend|booster|checkpoint|columns?"
    "|config|criterion|device|distribution|dtype|encoding|family|features?|file|gamma|init|kernel"
    "|kind|language|level|link|loss|method|metric|mode|model|norm|objective|optimi[sz]er|path"
    "|penalty|policy|pooling|precision|rate|scal(e|er|ing)|schedule|scoring|size|solver|splitter"
    "|strategy|task|transform|type|variant|version|weights?"
)
_CREDENTIAL = re.compile(
    r"\w*(password|passwd|passphrase|secret|token|apikey)s?|pass|pwd?|pin|otp|keys?|creds?"
    "|credentials?|auth|authori[sz]ation|bearer|cookies?|headers?|login|signature|account"
)
_COUNT = re.compile(r"n|num|max|min|dim|size|length|limit|count")  # as in max_tokens
_NAME = re.compile(r"[\w.+:/-]{1,80}")
_NOT_FINITE = (".inf", "-.inf", ".nan")

_URL = re.compile(r"([A-Za-z][\w+.:-]*://)(?:\S*@)?([\w.-]*)(\S*)")
_SECRET_WORD = r"password|passwd|passphrase|pwd|secret|api[ _-]?key"
_LABELLED = re.compile(
    rf"((?:{_SECRET_WORD}|token|key|auth\w*|credentials?|\bpass|\bpw|\bsig)['\"]?\s*[=:]\s*"
    rf"(?:(?:bearer|basic)\s+)?|(?:{_SECRET_WORD}|bearer)\s+(?:is\s+)?"
    r"|\b(?:token|key)\s+(?!(?-i:[a-z]+)\b(?![\w-])))"
    r"(?:'[^']*'|\"[^\"]*\"|\S+)",
    re.IGNORECASE,
)

_IN_QUERY = re.compile(
    rf"(\b(?:{_SECRET_WORD}|token)\s*=\s*)(?:'[^']*'|[^\s';]+)|(://)[^\s'/]*(?=@)", re.IGNORECASE
)


def published_params(params: dict[str, Any], spec: CandidateSpec) -> dict[str, Any]:
    return {key: _published(value, key, spec) for key, value in params.items()}


def published_space(space: dict[str, Dimension], spec: CandidateSpec) -> dict[str, Dimension]:
    return {
        key: dimension.model_copy(update={"values": _published(dimension.values, key, spec)})
        for key, dimension in space.items()
    }


def published_declared(declared: Declared) -> Declared:
    texts = {key: published_prose(value) for key, value in declared if isinstance(value, str)}
    return declared.model_copy(update=texts)


def published_prose(text: str) -> str:
    """Keeps the plain words of text that was written for a reader, and the host of an address."""
    text = _LABELLED.sub(rf"\1{WITHHELD}", _URL.sub(_host_and_file, text))
    return re.sub(r"\S+", lambda word: word[0] if _is_plain(word[0]) else WITHHELD, text)


def published_url(url: str) -> str:
    """Keeps only the kind of database, since a credential may stand anywhere after it."""
    scheme = re.match(r"[\w+]+://", url)
    return url if REFERENCE.fullmatch(url) else (scheme[0] if scheme else "") + WITHHELD


def published_query(query: str) -> str:
    """Withholds the credentials that a query may hold to reach another database."""
    return _IN_QUERY.sub(rf"\1\2{WITHHELD}", query)


def words_of(name: str) -> list[str]:
    """Splits a name in snake case, camel case or any other into its words."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]


def _published(value: Any, key: str, spec: CandidateSpec) -> Any:
    if value is None or isinstance(value, bool) or value in ("", *_NOT_FINITE):
        return value
    if isinstance(value, str) and REFERENCE.fullmatch(value):
        return value
    if isinstance(value, list):
        return [_published(part, key, spec) for part in value]
    if isinstance(value, dict):
        if not all(_is_name(name.replace(" ", "_")) for name in value):
            return WITHHELD
        return {name: _published(part, f"{key}.{name}", spec) for name, part in value.items()}
    words = words_of(key)
    is_credential = any(map(_CREDENTIAL.fullmatch, words))
    if not isinstance(value, str):
        return WITHHELD if is_credential and not any(map(_COUNT.fullmatch, words)) else value
    from_library = spec.family or str(spec.estimator).partition(".")[0] in _LIBRARIES
    named = words[-2] if words[-1] in ("name", "id") and len(words) > 1 else words[-1]
    is_option = (from_library and ".py:" not in str(spec.estimator)) or _OPTION.fullmatch(named)
    return value if is_option and not is_credential and _is_name(value) else WITHHELD


def _is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and "//" not in text and _is_plain(text)


def _is_plain(word: str) -> bool:
    """Whether it is made of words and short numbers, as `gpt-4o` is and a random key is not."""
    if re.search(r"\w@\w.*[A-Za-z]|:.*@|^\W*(sk|pk|gh[pousr]|hf|glpat|xox.)[-_]\w", word):
        return False
    runs = re.findall(r"[A-Za-z0-9]+", word)
    pieces = [re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run) for run in runs]
    is_uuid = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}", word, re.IGNORECASE)
    return not is_uuid and all(map(_is_readable, pieces))


def _is_readable(pieces: list[str]) -> bool:
    length = sum(map(len, pieces))
    if any(len(piece) > (10 if piece.isdigit() else 18) for piece in pieces):
        return False
    return length <= 10 or length >= 3.5 * len(pieces)


def _host_and_file(url: re.Match[str]) -> str:
    scheme, host, rest = url.groups()
    file = re.fullmatch(r"[^?#;]*/([\w-]+\.\w{1,12})(?:[?#].*|[,.;)]*)", rest)
    return scheme + host + ("/…" if rest.strip("/,.;)") else "") + (f"/{file[1]}" if file else "")
