"""Writes protobuf without a schema."""


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """Protobuf, from pairs of a field's number and a number, a text or bytes."""
    data = b""
    for number, value in zip(fields[::2], fields[1::2]):
        body = value.encode() if isinstance(value, str) else value
        is_number = isinstance(body, int)
        data += varint(number << 3 | (0 if is_number else 2)) + (
            varint(body) if is_number else varint(len(body)) + body
        )
    return data
