"""Routes of the Try it tab: a photo's predicted class and its nutrition. The photo is not stored."""

from base64 import b64encode
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from foodcurate.workflows import nutrition
from foodcurate.workflows.summaries.nutrition import (
    PORTION_NOTE,
    format_nutrients,
    format_nutrition_source,
    format_nutrition_total,
    format_portion,
)
from foodcurate_ui.dependencies import ADMIN_ONLY, CurrentSession, ShortText

router = APIRouter()


class MealRequest(BaseModel):
    """The items of a meal, each a class name, a serving and a count."""

    items: Annotated[list[tuple[ShortText | None, ShortText | None, float]], Field(max_length=200)]


class FoodSearchRequest(BaseModel):
    """A search of the imported nutrition tables."""

    text: ShortText


class FoodMatchRequest(BaseModel):
    """The `food` whose nutrition the class `dish` takes."""

    dish: ShortText
    food: ShortText


@router.post("/api/try")
async def predict_photo(request: Request, session: CurrentSession) -> dict[str, Any]:
    """Return the prediction for the image in the body of `request`, with a preview as a data URL."""
    prediction, preview = await to_thread.run_sync(session.predict_upload, await request.body())
    return {key: prediction[key] for key in ("label", "top", "verdict", "note", "error")} | {
        "preview": preview and f"data:image/jpeg;base64,{b64encode(preview).decode()}"
    }


@router.post("/api/meal")
def describe_meal(meal: MealRequest, session: CurrentSession) -> dict[str, Any]:
    """Return the formatted nutrition of each item of `meal`, and the total."""
    total = nutrition.compute_nutrition_total(session.workspace, meal.items)
    class_names = list(dict.fromkeys(class_name for class_name, _, _ in meal.items if class_name))
    class_rows = nutrition.list_class_nutrition(session.workspace, class_names) if class_names else []
    rows_by_class = dict(zip(class_names, class_rows, strict=True))
    items = [
        _format_meal_item(rows_by_class.get(class_name or "", {}), nutrients)
        for (class_name, _, _), nutrients in zip(meal.items, total["items"], strict=True)
    ]
    return {"items": items, "total": format_nutrition_total(total), "note": PORTION_NOTE}


@router.post("/api/foods", dependencies=ADMIN_ONLY)
def search_foods(body: FoodSearchRequest, session: CurrentSession) -> list[dict[str, Any]]:
    """Return the imported foods whose names are closest to `body.text`."""
    return nutrition.search_foods(session.workspace, body.text)


@router.post("/api/foods/match", dependencies=ADMIN_ONLY)
def match_food(body: FoodMatchRequest, session: CurrentSession) -> dict[str, Any]:
    """Match the class `body.dish` to `body.food`, and return the `FoodMatchRequest` that reverts this."""
    (previous_match,) = nutrition.list_class_nutrition(session.workspace, [body.dish])
    nutrition.match_foods(session.workspace, {body.dish: body.food})
    previous_food = str(previous_match["food_id"]) if previous_match["match"] == "chosen" else "auto"
    return {"dish": body.dish, "food": previous_food}


def _format_meal_item(class_row: dict[str, Any], nutrients: dict[str, Any] | None) -> dict[str, Any]:
    return {
        "servings": [serving["serving"] for serving in class_row.get("servings", ())],
        "note": class_row.get("note"),
        "match": class_row.get("match"),
        "amounts": nutrients and format_nutrients(nutrients),
        "source": nutrients
        and f"For {format_portion(nutrients)}. Source: {format_nutrition_source(nutrients)}",
    }
