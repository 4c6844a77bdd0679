"""Makes names of headings, and says what a name tells about the numbers under it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import count

from lxml import etree

from loadbay.store.names import RESERVED, snake_case

# Such numbers may have a leading or a trailing zero next month that tells them apart.
CODE = re.compile(
    r"(^|_)(zip|zipcode|postal|postcode|plz|phone|tel|telephone|mobile|fax|msisdn|code|sku|isbn"
    r"|ean|upc|barcode|ssn|iban|account|acct|routing|card|version|release|section|chapter|clause"
    r"|paragraph|wbs|check|cheque|slip|bsb|blz|compte|cuenta|conto|rekening|sachkonto|kostenstelle"
    r"|postnr|postnummer|tel[eé]fono?|téléphone|last_?4)"
    r"(_(no|num|number|id))?$|(^konto|(konto|beleg|personal|kunden)_?(nummer|nr))$"
)

_QUALIFIERS = r"(_(due|paid|net|gross|[a-z]{3}|euros?))*$"
# A record without one of these has lost it,
AMOUNT = re.compile(
    r"((^|_)(amount|amt|price|cost|total|subtotal|balance|montant|importe|importo|valor|kwota"
    rf"|belopp|beløp|beløb)s?|betrag|bedrag|preis|saldo){_QUALIFIERS}"
)
# while a record has a withdrawal or a deposit, and may have no fee.
ONE_SIDED = re.compile(
    r"(^|_)(fee|charge|tax|vat|discount|d[eé]bit|cr[eé]dit|withdrawal|deposit|refund|commission"
    r"|(paid|money|cash)_(in|out)|inflow|outflow|soll|haben|belastung|gutschrift|gebühr|addebiti"
    r"|accrediti|cargo|abono|uttag|insättning|ut_fra_konto|inn_på_konto)s?(_|$)"
)
_EARNINGS = re.compile(
    r"(^|_)(salary|wage|pay|bonus|rent|revenue|sales|premium|pension|interest|usd|eur|gbp|chf|gehalt|lohn"
    rf"|miete|umsatz|summe|netto|brutto|solde|prix|salaire|precio|prezzo|totale)s?{_QUALIFIERS}"
)
_NOT_MONEY = re.compile(
    r"_(id|no|nr|num|number|ref|code|key|type|method|status|flag|count|qty|score|year|day|days"
    r"|date|period|cents|card|account)$"
)
_MEASURE = re.compile(
    r"(^|_)(qty|quantity|rate|percent|pct|weight|kg|length|height|width|distance|volume|hours"
    r"|fte|temperature|score|lat|latitude|lon|lng|longitude|net|gross|paid|payment)s?(_|$)"
)
DAY = re.compile(r"date|datum|dato|fecha|(^|_)(data|day|dt|dob|buchungstag|valuta)(_|$)|_on$")
# Chinese, Japanese and Korean, which have no decimal comma.
EAST_ASIAN = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7a3]")
BIRTH = re.compile(r"birth|geburt|geboorte|naissance|nacimiento|nasci|(^|_)(dob|born)(_|$)")


def is_money(name: str) -> bool:
    """Whether its numbers may have cents, although they are whole so far."""
    is_named = any(words.search(name) for words in (AMOUNT, ONE_SIDED, _EARNINGS))
    return is_named and not _NOT_MONEY.search(name)


def is_quantity(name: str) -> bool:
    """Whether 1.5 and 1.50 are surely one value there."""
    return is_money(name) or bool(_MEASURE.search(name) and not _NOT_MONEY.search(name))


_MOST_BYTES = 58  # PostgreSQL keeps 63, and a repeated name needs room for its number.
_SIGNS = str.maketrans({"#": " number ", "%": " percent "})
_ONE_NAME = """<schema xmlns="http://www.w3.org/2001/XMLSchema">
  <element name="a" type="NCName"/>
</schema>"""
_XML_NAME = etree.XMLSchema(etree.XML(_ONE_NAME))


def field_names(headings: Iterable[str]) -> list[str]:
    """All different, and already in the snake case of their columns."""
    names, used = [], set[str]()
    for number, heading in enumerate(headings, 1):
        names.append(unused_name(_identifier(heading) or f"column_{number}", used))
        used.add(names[-1])
    return names


def unused_name(stem: str, taken: Collection[str]) -> str:
    tries = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in tries if name not in taken and name not in RESERVED)


def _identifier(heading: str) -> str:
    words = snake_case(unicodedata.normalize("NFKC", heading).translate(_SIGNS))
    if not _is_xml_name(f"a{words}"):
        words = "".join(char for char in words if _is_xml_name(f"a{char}"))
    name = "_".join(filter(None, snake_case(words).split("_")))
    if name and not _is_xml_name(name):
        name = f"column_{name}"
    return name.encode()[:_MOST_BYTES].decode(errors="ignore")


def _is_xml_name(text: str) -> bool:
    element = etree.Element("a")
    element.text = text
    return bool(_XML_NAME.validate(element))
