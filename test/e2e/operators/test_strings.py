import random
import re

import numpy as np
import pytest

from operators.harness import integers
from support.eddyc import eddyc, eddyc_error
from support.models import build
from support.native import Context
from support.values import assert_same, save_all

WORDS = ["", "a", "the", "The", "größe", "ΑΒΓ", "日本語", "x" * 5000, "a b", "nul\0inside"]


def strings(*items):
    return np.array(items, object)


def words(*shape, seed=0):
    return strings(*WORDS)[integers(0, len(WORDS), *shape, seed=seed)]


def texts(alphabet, count, longest):
    chance = random.Random(0)
    return strings(
        *("".join(chance.choices(alphabet, k=chance.randint(0, longest))) for _ in range(count))
    )


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def test_moving_and_comparing(nodes):
    model = nodes(
        "string[m, n] x, string[n] y, int64[k] at",
        [
            "joined = StringConcat(x, y)",
            "same = Equal(x, y)",
            'known = Constant<value_string="the">()',
            'prefix = Constant<value_strings=["th"]>()',
            'suffix = Constant<value=string {"e"}>()',
            "made = StringConcat(prefix, suffix)",
            "Equal(x, made)",
            "Equal(joined, known)",
            "Where(same, known, x)",
            "Transpose(x)",
            "Gather(vocabulary, at)",
            "Concat<axis=0>(y, vocabulary)",
            "Tile(y, vec2)",
            "Unique(y)",
        ],
        vocabulary=strings(*WORDS),
    )
    shapes = [(1, 1), (3, 17), (65, 9)]
    model.check([(words(m, n), words(n, seed=1), integers(-9, 9, m)) for m, n in shapes])
    assert model.run(words(0, 3), words(3), [])[0].shape == (0, 3)


def test_loops_and_sequences(compiled):
    text = """(string[n] x, int64 trips) => (string[n] y, string[?, n] all, seq(string[1]) items,
                                             seq(string[1]) again, string[?] padded) {
        y, all = Loop(trips, yes, x) <body = b(int64 i, bool go, string[n] s) => (on, t, row) {
            on = Identity(go)
            digits = Cast<to=8>(i)
            t = StringConcat(s, digits)
            row = Identity(t)
        }>
        items = SplitToSequence(y)
        again = Identity(items)
        padded = Pad(x, pads)
    }"""

    def formula(x, trips):
        rows = [x + "".join(map(str, range(trip + 1))) for trip in range(trips)]
        return rows[-1], rows, *[list(rows[-1][:, None])] * 2, ["", *x]

    library = compiled(build(text, 21, pads=[1, 0]))
    library.check([(words(3), 120)], formula)
    with Context(library.path) as context:
        counts = []
        for _ in range(6):
            context.run(words(40), np.int64(30))
            counts.append(context.allocations)
    assert counts[2] == counts[-1]


def test_numbers_to_text_and_back(nodes):
    model = nodes(
        "float[n] x, int64[m] k, uint64[1] u, string[r] reals, string[s] whole",
        [f"Cast<to=8>({name})" for name in "xku"]
        + ["Cast<to=1>(reals)", "Cast<to=11>(reals)", "Cast<to=7>(whole)", "Cast<to=3>(whole)"],
    )
    x = [0, -0.0, 1, 0.1, 314.15926, 1e-20, 3e38, np.nan, np.inf, -np.inf]
    reals = strings("3.14", "-1e-5", "1E8", "+INF", "-inf", "NaN", " 7")
    whole = strings("0", "-12", "100.5", "+7", "9223372036854775807")
    model.check([(x, [0, -1, -(1 << 63)], [(1 << 64) - 1], reals, whole)])
    for bad in ("", "seven", "1 2", "1\0", "99999999999999999999"):
        assert "position 1 is not a number" in model.error([], [], [0], reals, strings("1", bad))


def test_splitting(nodes):
    attributes = ["", '<delimiter="-">', '<delimiter="é-", maxsplit=2>', "<maxsplit=0>"]
    lines = [f"y{k}, z{k} = StringSplit{text}(x)" for k, text in enumerate(attributes)]
    model = nodes("string[m, n] x", lines)

    def split(x, delimiter, limit):
        rows = [(text if delimiter else text.strip()).split(delimiter, limit) for text in x.flat]
        rows = [row if text else [] for row, text in zip(rows, x.flat, strict=True)]
        width = max(map(len, rows), default=0)
        padded = strings(*(row + [""] * (width - len(row)) for row in rows))
        counts = np.array([len(row) for row in rows], np.int64)
        return padded.reshape(*x.shape, width), counts.reshape(x.shape)

    for x in (texts("ab  \t-é", 200, 12).reshape(8, 25), strings([" ", ""]), words(0, 2)):
        settings = [(None, -1), ("-", -1), ("é-", 2), (None, 0)]
        assert_same(model.run(x), [y for setting in settings for y in split(x, *setting)])


def test_normalising(nodes):
    stop = 'stopwords=["THE", "a", "αβγ"]'
    attributes = [
        f'{stop}, case_change_action="UPPER"',
        f"{stop}, is_case_sensitive=1",
        'case_change_action="LOWER"',
    ]
    model = nodes("string[1, n] x", [f"StringNormalizer<{text}>(x)" for text in attributes])
    outputs = model.run(strings(["The", "Größe", "", "a", "ΑΒΓ", "Ⱥɐ 日本", "A"]))
    assert [y.tolist() for y in outputs] == [
        [["GRÖßE", "", "ȺⱯ 日本"]],
        [["The", "Größe", "", "ΑΒΓ", "Ⱥɐ 日本", "A"]],
        [["the", "größe", "", "a", "αβγ", "ⱥɐ 日本", "a"]],
    ]
    assert [y.tolist() for y in model.run(strings(["a"]))] == [[[""]], [[""]], [["a"]]]


PATTERNS = [
    *(
        "",
        "a*",
        "(a|b)*abb?",
        "a{2,3}b{,1}",
        "(ab|a)(bc|c)?",
        "[^a]+",
        "[]a-c-]*",
        ".{3,}",
        "(?s).*",
    ),
    *(r"\w+\b.*", r".*\Ba\B.*", r"(\W|^)a+(\W|$)", r"(?m)(^a*$\n?)*", r"\Aa*\z|\d\s\S", "(a*)*b"),
    *(
        "(?i)[a-bé]+k",
        "a(?i:B)a|(?P<x>c)+?",
        r"\x61\141?\x{e9}*",
        r"\Q.a\E*",
        "[[:alpha:][:^ascii:]]*",
    ),
    *("[é-𝄞]+", r"(?i)[^\Wa]*", r"[\x{7f}-\x{801}\n]*", "(|a)+(?:)b", "a(?i)b|É"),
]


def test_patterns_match_as_in_re2(nodes):
    model = nodes("string[n] x", [f"RegexFullMatch<pattern={quoted(p)}>(x)" for p in PATTERNS])
    x = np.concatenate([texts("aab", 300, 5), texts("aabBc1 .\n-]éÉ日𝄞\u212a", 6000, 4)])
    x = np.append(x, ["aab{,1}", "1 a", "aBa"])
    model.check([(x,)])
    assert all(y.any() for y in model.run(x))


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\p{Greek}", "Unicode class"),
        (r"(a)\1", "back reference"),
        ("(?=a)", "look-around"),
        ("(a", "unmatched '('"),
        ("[a", "unfinished"),
        ("a**", "repetition"),
        ("(" * 600, "nested"),
        ("((a{999}){999}){999}", "too complex"),
        ("[ab]*a[ab]{20}", "too complex"),
    ],
    ids=lambda text: text[:20],
)
def test_patterns_that_are_refused(tmp_path, pattern, words):
    text = f"(string[n] x) => (y) {{ y = RegexFullMatch<pattern={quoted(pattern)}>(x) }}"
    (tmp_path / "model.onnx").write_bytes(build(text, 20).SerializeToString())
    assert words in eddyc_error("inspect", tmp_path / "model.onnx")


def test_n_grams(nodes):
    pool = [0, 1, 3, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 1]
    common = "ngram_counts=[0, 3, 9], ngram_indexes=[0, 1, 2, 3, 4, 5, 6, 7]"
    weights = f"weights={[k / 4 for k in range(1, 9)]}"
    pools = {
        "x": f"pool_int64s={pool}",
        "s": f"pool_strings=[{', '.join(map(quoted, map(str, pool)))}]",
    }
    settings = [("x", "TF", 1, 3, 0), ("x", "IDF", 2, 2, 5), ("s", "TFIDF", 1, 3, 2)]
    lines = [
        f'TfIdfVectorizer<{common}, {weights}, {pools[name]}, mode="{mode}",'
        f" max_skip_count={skips}, min_gram_length={least}, max_gram_length={most}>({name})"
        for name, mode, least, most, skips in settings
    ]
    model = nodes("int32[m, n] x", ["s = Cast<to=8>(x)", *lines])
    model.check([(integers(0, 5, *shape),) for shape in [(1, 1), (2, 0), (3, 2), (9, 65)]])


def test_files(compiled, tmp_path):
    library = compiled(build("(string[m, n] x) => (string[m, n] y) { y = StringConcat(x, x) }", 20))
    x = np.array([["a", "größe", ""], ["𝄞", "two\nlines", "n\0l"]])
    for array in (x, np.asfortranarray(x.astype(">U9")), np.char.encode(x)):
        np.save(tmp_path / "x.npy", array)
        shown = eddyc(
            "run", library.path, "--input", f"x={tmp_path}/x.npy", "--output-dir", tmp_path
        )
        assert np.load(tmp_path / "output_0.npy").tolist() == (x.astype(object) * 2).tolist()
    assert re.fullmatch(r'y: string\[2, 3\] \{"aa", "größegröße", "", .*two\\nlines.*\}\n', shown)
    assert "string[1, 1]" in eddyc("run", library.path)

    data = library.write_inputs([x])
    save_all(data, "output", [x], library.model.graph.output)
    assert 'is "aa", expected "a"' in eddyc_error("verify", library.path, "--data", data)
