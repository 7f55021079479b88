# Writes a code point as UTF-8, and returns where it ends.

from libc.stdint cimport uint8_t, uint32_t


cdef inline uint8_t* put_character(uint8_t* out, uint32_t character) noexcept nogil:
    if character < 0x80:
        out[0] = character
        return out + 1
    if character < 0x800:
        out[0], out[1] = 0xC0 | character >> 6, continuation(character)
        return out + 2
    if character < 0x10000:
        out[0], out[1], out[2] = 0xE0 | character >> 12, continuation(character >> 6), continuation(character)
        return out + 3
    out[0], out[1] = 0xF0 | character >> 18, continuation(character >> 12)
    out[2], out[3] = continuation(character >> 6), continuation(character)
    return out + 4


cdef inline uint8_t continuation(uint32_t bits) noexcept nogil:
    return 0x80 | bits & 0x3F
