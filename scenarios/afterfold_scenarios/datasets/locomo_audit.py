"""Which LoCoMo questions have a wrong gold answer, as found by dial481/locomo-audit."""

# By sample id and number of questions, so that an edited copy is not affected.
_WRONG_ANSWER_INDEXES = {
    ("conv-26", 199): "2 5 23 26 32 43 56 66 77 94 135 137 138 144 149",
    ("conv-30", 105): "31 47 57 63",
    ("conv-41", 193): "48 63 68 69 129",
    ("conv-42", 260): "4 5 24 34 43 52 58 61 66 68 73 81 91 119",
    ("conv-43", 242): "6 9 16 56 60 74 86 128 135 136 164 165 166",
    ("conv-44", 158): "2 4 5 18 37 41 57",
    ("conv-47", 190): "2 11 17 31 37 61 65 88",
    ("conv-48", 239): "0 75 87 116 123 174 179",
    ("conv-49", 196): "4 18 24 33 36 37 43 54 74 80 102 103 106 144",
    ("conv-50", 204): "1 19 29 50 60 62 63 72 88 137 147 151",
}


def get_wrong_answers(sample_id: str, question_count: int) -> set[int]:
    """Return the indexes of the sample's questions whose gold answer is wrong."""
    return set(map(int, _WRONG_ANSWER_INDEXES.get((sample_id, question_count), "").split()))
