from datetime import timedelta

import pytest
from marshmallow import Schema, ValidationError, fields, validate


def messages(function, value):
    with pytest.raises(ValidationError) as raised:
        function(value)
    return raised.value.messages


def test_or():
    either = validate.Or(validate.Equal(1), lambda value: value > 5)
    assert [either(1), either(6)] == [1, 6]
    assert messages(either, 3) == ["Must be equal to 1.", "Invalid value."]
    assert messages(validate.Or(validate.Equal(1), error="No."), 3) == ["No."]
    assert validate.Or(validate.Equal(False))(False) is False


def test_unique():
    assert validate.Unique()([[1], [2]]) == [[1], [2]]
    assert messages(validate.Unique(), [[1], [2], [2], [1]]) == ["Duplicate item: [2]."]
    assert messages(validate.Unique(key=str.lower), ["a", "A"]) == ["Duplicate item: A."]


def test_sets():
    field = fields.Set(fields.Int)
    assert field.deserialize(["2", 1, 2]) == {1, 2}
    assert field.serialize("x", {"x": {30, 1, 200}}) == [1, 30, 200]
    assert field.serialize("x", {"x": None}) is None
    assert messages(field.deserialize, [1, "x"]) == {1: ["Not a valid integer."]}
    assert messages(field.deserialize, "12") == ["Not a valid set."]
    assert messages(fields.Set(fields.Raw).deserialize, [[1]]) == ["Not a valid set."]
    assert "Set" in fields.__all__


def test_data_keys():
    class Plain(Schema):
        first_name = fields.Str()
        age = fields.Int(data_key="years")

    class Loud(Plain):
        class Meta:
            data_key_transform = str.upper

    class Child(Loud):
        AGE = fields.Int()

    assert Child().dump({"first_name": "a", "age": 1}) == {"FIRST_NAME": "a", "years": 1}
    assert Loud().load({"FIRST_NAME": "a"}) == {"first_name": "a"}
    assert Loud().validate({"FIRST_NAME": 1}) == {"FIRST_NAME": ["Not a valid string."]}
    assert Plain().dump({"first_name": "a"}) == {"first_name": "a"}

    class Clash(Loud):
        First_Name = fields.Str()

    with pytest.raises(ValueError, match="FIRST_NAME"):
        Clash()


def test_iso_durations():
    field = fields.TimeDelta(iso=True)
    durations = {
        "P1DT2H3M4.5S": timedelta(days=1, hours=2, minutes=3, seconds=4.5),
        "PT0S": timedelta(0),
        "-PT1M30S": timedelta(seconds=-90),
        "P3D": timedelta(days=3),
        "P999999DT0.000001S": timedelta(days=999_999, microseconds=1),
    }
    for text, delta in durations.items():
        assert (field.serialize("x", {"x": delta}), field.deserialize(text)) == (text, delta)
    assert field.deserialize("P2W") == timedelta(weeks=2)
    for bad in ("P1Y", "P1M", "P", "PT", "P1DT", "P9999999999D", 5):
        assert messages(field.deserialize, bad) == ["Not a valid period of time."]
