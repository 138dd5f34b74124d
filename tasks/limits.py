"""The most that one input may hold. `docs/inputs.md` states these to users."""

PIXELS = 120_000_000
FILE_BYTES = 800 * 2**20
METADATA_BYTES = 16 * 2**20
MANIFEST_BYTES = 256 * 2**20
CAPTION_CHARACTERS = 20_000
NAME_CHARACTERS = 200
NAMES = 200
FACES = 1_000
VECTOR_LENGTH = 16_384
