"""A strategy that spoils a valid file as disks, downloads and careless programs do."""

from hypothesis import strategies as st

HOSTILE = [
    b"\xff\xff\xff\x7f",
    b"\x7f\xff\xff\xff",
    b"\xff" * 4,
    bytes(4),
    b"9" * 25,
    b"4000",
    b"-1",
    b"\n",
    b"\t",
    b"[",
]


@st.composite
def damaged(draw, content):
    random = draw(st.randoms(use_true_random=True))
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(content) + 1)
        patch = random.choice([*HOSTILE, b"", random.randbytes(1), random.randbytes(4)])
        replaced = random.choice([len(patch), len(patch), len(patch), 0, random.randrange(200), len(content)])
        content = content[:start] + patch + content[start + replaced :]
    return content
