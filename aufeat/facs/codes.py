"""FACS codes and their intensities. Every numbered code is written AU01, AU12 and so on."""

from dataclasses import dataclass
from typing import Literal

from aufeat.errors import InvalidInputError

FaceRegion = Literal["brows", "eyes", "lower", "face"]


@dataclass(frozen=True)
class CodeDefinition:
    """A FACS code's name, a short description of its appearance, and the region in which it appears."""

    name: str
    description: str = ""
    region: FaceRegion = "face"


_DEFINITIONS_BY_NUMBER = {
    1: CodeDefinition(
        "Inner brow raiser", "The inner ends of the brows lift, and the middle of the forehead creases.", "brows"
    ),
    2: CodeDefinition("Outer brow raiser", "The outer ends of the brows lift into an arch.", "brows"),
    4: CodeDefinition("Brow lowerer", "The brows sink and draw together, often with furrows between them.", "brows"),
    5: CodeDefinition("Upper lid raiser", "The upper lid pulls back, so that more of the eye shows.", "eyes"),
    6: CodeDefinition("Cheek raiser", "The cheek climbs and skin gathers round the eye, often as crow's feet.", "eyes"),
    7: CodeDefinition(
        "Lid tightener", "The lids tense and the eye narrows, mostly from below. The cheek stays put.", "eyes"
    ),
    8: CodeDefinition("Lips toward each other", "The lips reach for each other while the jaw is open.", "lower"),
    9: CodeDefinition("Nose wrinkler", "Skin bunches up the sides and bridge of the nose.", "lower"),
    10: CodeDefinition("Upper lip raiser", "The upper lip lifts and squares, with no wrinkles on the nose.", "lower"),
    11: CodeDefinition("Nasolabial deepener", "The fold beside the nose deepens in its upper part.", "lower"),
    12: CodeDefinition("Lip corner puller", "The mouth's corners travel up and out, as in a smile.", "lower"),
    13: CodeDefinition("Sharp lip puller", "The mouth's corners go steeply up, and the cheeks puff.", "lower"),
    14: CodeDefinition("Dimpler", "The mouth's corners tighten and tuck in.", "lower"),
    15: CodeDefinition("Lip corner depressor", "The mouth's corners turn down.", "lower"),
    16: CodeDefinition("Lower lip depressor", "The lower lip is drawn down, and may bare the lower teeth.", "lower"),
    17: CodeDefinition("Chin raiser", "The chin pushes up and dimples, lifting the lower lip.", "lower"),
    18: CodeDefinition("Lip pucker", "The lips gather forward into a small round mouth, as for a kiss.", "lower"),
    19: CodeDefinition("Tongue show", "The tongue comes out past the teeth.", "lower"),
    20: CodeDefinition("Lip stretcher", "The mouth widens straight toward the ears, and the lips flatten.", "lower"),
    21: CodeDefinition("Neck tightener", "Cords stand out on the neck."),
    22: CodeDefinition("Lip funneler", "The lips flare outward, as when saying “sh”.", "lower"),
    23: CodeDefinition("Lip tightener", "The lips tense, and their red part gets thinner.", "lower"),
    24: CodeDefinition("Lip pressor", "The lips squeeze against each other, with no push from the chin.", "lower"),
    25: CodeDefinition("Lips part", "There is a gap between the lips.", "lower"),
    26: CodeDefinition("Jaw drop", "The jaw hangs loose, so that the teeth are apart.", "lower"),
    27: CodeDefinition("Mouth stretch", "The jaw is pulled wide open.", "lower"),
    28: CodeDefinition("Lip suck", "A lip is drawn in over the teeth.", "lower"),
    29: CodeDefinition("Jaw thrust", "The jaw juts forward.", "lower"),
    30: CodeDefinition("Jaw sideways", "The jaw slides to one side.", "lower"),
    31: CodeDefinition("Jaw clencher", "A bulge shows at the hinge of the jaw.", "lower"),
    32: CodeDefinition("Lip bite", "The teeth hold a lip.", "lower"),
    33: CodeDefinition("Cheek blow", "Air leaves through the lips and swells the cheeks.", "lower"),
    34: CodeDefinition("Cheek puff", "Air is held in the cheeks.", "lower"),
    35: CodeDefinition("Cheek suck", "The cheeks hollow.", "lower"),
    36: CodeDefinition("Tongue bulge", "The tongue pushes out a cheek or a lip.", "lower"),
    37: CodeDefinition("Lip wipe", "The tongue runs along the lips.", "lower"),
    38: CodeDefinition("Nostril dilator", "The nostrils flare.", "lower"),
    39: CodeDefinition("Nostril compressor", "The nostrils narrow.", "lower"),
    40: CodeDefinition("Sniff"),
    41: CodeDefinition("Lid droop", "The upper lid relaxes and sags. The 2002 manual scores this as a low 43.", "eyes"),
    42: CodeDefinition("Slit", "The relaxed lids leave only a narrow gap. The 2002 manual scores this as 43.", "eyes"),
    43: CodeDefinition("Eyes closed", "The upper lids come down, and stay down for more than half a second.", "eyes"),
    44: CodeDefinition("Squint", "The tensed lids leave only a narrow gap. The 2002 manual scores this as 7.", "eyes"),
    45: CodeDefinition("Blink", "Both eyes shut and open again within half a second.", "eyes"),
    46: CodeDefinition("Wink", "One eye shuts briefly, on purpose.", "eyes"),
    50: CodeDefinition("Speech", region="lower"),
    51: CodeDefinition("Head turn left"),
    52: CodeDefinition("Head turn right"),
    53: CodeDefinition("Head up"),
    54: CodeDefinition("Head down"),
    55: CodeDefinition("Head tilt left"),
    56: CodeDefinition("Head tilt right"),
    57: CodeDefinition("Head forward"),
    58: CodeDefinition("Head back"),
    59: CodeDefinition("Head nod up and down", "The head moves up and down during an action. It is written M59."),
    60: CodeDefinition(
        "Head shake side to side", "The head moves from side to side during an action. It is written M60."
    ),
    61: CodeDefinition("Eyes turn left", region="eyes"),
    62: CodeDefinition("Eyes turn right", region="eyes"),
    63: CodeDefinition("Eyes up", region="eyes"),
    64: CodeDefinition("Eyes down", region="eyes"),
    65: CodeDefinition("Walleye", region="eyes"),
    66: CodeDefinition("Cross-eye", region="eyes"),
    68: CodeDefinition("Eye roll", "The eyes roll upward during an action. It is written M68.", "eyes"),
    69: CodeDefinition(
        "Eyes on the other person", "The gaze rests on another person, or with M moves to them.", "eyes"
    ),
    70: CodeDefinition("Brows not visible", "The brow codes cannot be scored here."),
    71: CodeDefinition("Eyes not visible", "The eye codes cannot be scored here."),
    72: CodeDefinition("Lower face not visible", "The nose, mouth and jaw codes cannot be scored here."),
    73: CodeDefinition("Face not visible", "No code can be scored here."),
    74: CodeDefinition("Unscorable", "No code can be scored here, for a reason other than being hidden."),
    80: CodeDefinition("Swallow"),
    81: CodeDefinition("Chewing", region="lower"),
    82: CodeDefinition("Shoulder shrug"),
    83: CodeDefinition(
        "Head up and to the side", "The head lifts and turns or tilts during an action. It is written M83."
    ),
    84: CodeDefinition("Head shake"),
    85: CodeDefinition("Head nod"),
    91: CodeDefinition("Flash"),
    92: CodeDefinition("Partial flash"),
}


def format_au_code(number: int) -> str:
    """Return the canonical form of a numbered code, such as "AU01" for 1."""
    return f"AU{number:02}"


FACS_CODES = {format_au_code(number): definition for number, definition in _DEFINITIONS_BY_NUMBER.items()}
STARTER_CODES = tuple(map(format_au_code, (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26, 43, 45)))
"""The AUs that the starter model scores."""
LATERALIZED_CODES = ("AU02", "AU10", "AU12", "AU14")
"""The AUs for which the starter model also predicts the side."""
_EXCLUSIVE_ACTION_NUMBERS = [(24, 25), (26, 27), (43, 45), (43, 46), (18, 28), (38, 39)]
_OPPOSITE_POSITION_NUMBERS = [(51, 52), (53, 54), (55, 56), (57, 58), (61, 62), (63, 64), (65, 66)]
MUTUALLY_EXCLUSIVE_CODES = [
    (format_au_code(a), format_au_code(b)) for a, b in _EXCLUSIVE_ACTION_NUMBERS + _OPPOSITE_POSITION_NUMBERS
]
"""Pairs of codes that cannot be present on the same frame."""
VISIBILITY_CODES: dict[str, FaceRegion] = {
    "AU70": "brows",
    "AU71": "eyes",
    "AU72": "lower",
    "AU73": "face",
    "AU74": "face",
}
"""The codes that mark frames as unscorable, with the region that each affects."""

INTENSITY_LETTERS = "ABCDE"
MAX_INTENSITY = 5
PREFIXES = {
    "L": "the subject's left",
    "R": "the subject's right",
    "U": "unilateral",
    "A": "asymmetric",
    "T": "top lip",
    "B": "bottom lip",
    "S": "single",
    "M": "movement",
}
# Events of one code may overlap only if they have one of these pairs of prefixes.
INDEPENDENT_PREFIX_PAIRS = ("LR", "RL", "TB", "BT")

# A study counts an AU as present from intensity A or from intensity B.
MIN_INTENSITY_CHOICES = (1, 2)
DEFAULT_MIN_INTENSITY = 2


def format_code_title(code: str) -> str:
    """Return a title such as "AU12 Lip corner puller", or a custom code unchanged."""
    return f"{code} {FACS_CODES[code].name}" if code in FACS_CODES else code


def get_face_region(code: str) -> FaceRegion:
    """Return the region in which `code` appears. A custom code has the whole face."""
    return FACS_CODES[code].region if code in FACS_CODES else "face"


def get_occluding_codes(code: str) -> list[str]:
    """Return the visibility codes under which `code` cannot be scored."""
    if code in VISIBILITY_CODES:
        return []
    regions = ("face", get_face_region(code))
    return [visibility_code for visibility_code, region in VISIBILITY_CODES.items() if region in regions]


def format_intensity(intensity: int) -> str:
    """Return the letter, A to E, of an `intensity` of 1 to 5."""
    return INTENSITY_LETTERS[intensity - 1]


def parse_min_intensity(text: str) -> int:
    """Return the intensity of "A" or "B", in either case. The command line and the API call this option `floor`."""
    for min_intensity in MIN_INTENSITY_CHOICES:
        if str(text).upper() == format_intensity(min_intensity):
            return min_intensity
    raise InvalidInputError(f"floor must be 'A' or 'B', not {text!r}.")
