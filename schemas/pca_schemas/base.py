"""What all arguments and all results have in common."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    model_validator,
)


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number, not true or false")
    return value


Whole = Annotated[int, BeforeValidator(_not_a_flag), Field(lt=2**53)]
Count = Annotated[Whole, Field(ge=1)]
Offset = Annotated[Whole, Field(ge=0)]
Number = Annotated[FiniteFloat, BeforeValidator(_not_a_flag)]

# Variances and fractions have 12 significant digits, other statistics 6.
Variance = Annotated[FiniteFloat, AfterValidator(lambda value: float(f"{value:.12g}"))]
Fraction = Annotated[Variance, Field(ge=0, le=1)]
Statistic = Annotated[FiniteFloat, AfterValidator(lambda value: float(f"{value:.6g}") + 0.0)]


def in_reference(meaning: str, default: Any = None, **bounds: Any) -> Any:
    """For an argument whose name says enough to an assistant. Hosts send every description with every request."""
    return Field(default, json_schema_extra={"reference": meaning}, **bounds)


ModelId = Annotated[str, in_reference("From pca_fit or pca_models.", ...)]
RotationChoice = Annotated[
    Literal["none", "varimax", "oblimin", "promax"],
    in_reference("Of the model's components. Default none. oblimin and promax let the axes correlate.", ...),
]
Overwrite = Annotated[bool, Field(description="Replace a file that these tools wrote.")]


# Some hosts keep only the start of an older result.
_LEADING = ("model_id", "model_ids", "summary", "warnings", "verdict", "input")


class Arguments(BaseModel):
    """A guessed argument that was ignored would give a wrong analysis, so unknown ones are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None or name not in cls.model_fields}


class Result(BaseModel):
    """A field whose default is None is left out when it has nothing to say."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude_defaults=True)
        return {**{name: fields[name] for name in _LEADING if name in fields}, **fields}


class Notice(Result):
    code: str
    severity: Literal["warning", "info"]
    message: str
    components: list[int] | None = None
    columns: list[str] | None = None
    fix: dict[str, Any] | None = Field(None, description="Merge into this call's arguments to remove the cause.")


class AxisVerdict(Result):
    component: int
    status: Literal["clear", "loose", "together", "unstable", "unjudged"] = Field(
        description="Would another sample give this axis? clear: nearly. loose: in its broad sense. together: only "
        "as one with its group. unstable: perhaps not at all."
    )
    angle: Statistic | None = Field(description="Its typical turn in another sample, in degrees. Null if unjudged.")
    group: list[int] | None = None


Verdict = Annotated[list[AxisVerdict], Field(description="For each kept component up to the tenth.")]


class Answer(Result):
    model_id: str
    summary: str = Field(description="Plain sentences to repeat.")
    warnings: list[Notice]
    omitted: list[str] = Field(description="What was cut for size, and which call gets it.")
