"""The name of the theme's style for each kind of token in code, in an answer and in a step's detail."""

from pygments.token import Comment, Generic, Keyword, Name, Number, String

TONES = {
    Comment: "muted",
    Keyword: "accent",
    String.Backtick: "accent",
    String: "success",
    Number: "warning",
    Name.Builtin: "primary",
    Name.Function: "primary",
    Name.Class: "primary",
    Name.Decorator: "primary",
    Name.Tag: "primary",
    Generic.Inserted: "success",
    Generic.Deleted: "error",
    Generic.Heading: "mark",
    Generic.Subheading: "mark",
    Generic.Strong: "bold",
    Generic.Emph: "italic",
}
