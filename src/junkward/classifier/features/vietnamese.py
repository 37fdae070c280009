"""The syllables of Vietnamese spelling, without diacritics. A word is usually two of them."""

from itertools import product

_ONSETS = "- b c ch d g gh gi h k kh l m n ng ngh nh p ph qu r s t th tr v x"
_RHYMES = (
    "a ac ach ai am an ang anh ao ap at au ay e ec ech em en eng enh eo ep et eu "
    "i ia ich iec iem ien ieng iep iet ieu im in inh ip it iu "
    "o oa oac oach oai oan oang oanh oat oay oc oe oi om on ong op ot "
    "u ua uan uat uay uc ue ui um un ung uoc uoi uom uon uong uop uot uou up ut uu "
    "uy uya uyen uyet uynh y yen yet yeu"
)


def list_syllables() -> list[str]:
    pairs = product(_ONSETS.split(), _RHYMES.split())
    return [onset.strip("-") + rhyme for onset, rhyme in pairs]
