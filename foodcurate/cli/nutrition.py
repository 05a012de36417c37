"""The `nutrition` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import format_command, print_json_lines, print_message, print_table
from foodcurate.core.errors import FoodcurateError
from foodcurate.workflows.summaries.nutrition import (
    format_nutrient,
    format_nutrients,
    format_nutrition_import_summary,
    format_nutrition_source,
    format_portion,
)

type Row = dict[str, Any]

NUTRIENT_COLUMNS = {"calories": "calories", "protein": "protein_g", "fat": "fat_g", "carbs": "carbohydrate_g"}


def manage_nutrition(
    context: typer.Context,
    class_names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DISH]...", help="Show these classes' servings and other matches."),
    ] = None,
    table_paths: Annotated[
        list[Path] | None,
        typer.Option(
            "--import", metavar="PATH", help="An FNDDS workbook, your own table, or a folder of them."
        ),
    ] = None,
    default_serving: Annotated[
        str | None,
        typer.Option("--per", metavar="SERVING", help='For a table that names no serving: 100g, "1 plate".'),
    ] = None,
    raw_matches: Annotated[
        list[str] | None,
        typer.Option(
            "--match", metavar="DISH=FOOD", help="FOOD is an id, a whole name, recipes, none or auto."
        ),
    ] = None,
    search_query: Annotated[
        str | None, typer.Option("--search", metavar="WORDS", help="List imported foods by name.")
    ] = None,
    source_to_remove: Annotated[
        str | None, typer.Option("--remove", metavar="SOURCE", help="Drop an imported table.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show each class's calories and their source, import a nutrition table, or change a match.

    Example: foodcurate nutrition --import foods.csv --match "dosa=Dosa, plain"
    """
    project = open_project(context)
    class_names = class_names or []
    if table_paths:  # The shell expands `--import *.xlsx` to one option followed by positional arguments.
        table_paths = [*table_paths, *(Path(name) for name in class_names if Path(name).is_file())]
        class_names = [name for name in class_names if not Path(name).is_file()]
    elif default_serving:
        raise FoodcurateError("--per describes a table, so it needs --import.")
    foods_by_class = _parse_matches(raw_matches or [])

    if source_to_remove:
        project.remove_nutrition(source_to_remove)
        print_message(f"Removed {source_to_remove}.", to_stderr=as_json)
    if table_paths:
        tables = project.import_nutrition(*table_paths, per=default_serving)
        print_message(format_nutrition_import_summary(tables), to_stderr=as_json)
    matched_rows = project.match_foods(foods_by_class) if foods_by_class else []

    if search_query is not None:
        rows = project.search_foods(search_query)
    elif matched_rows and not class_names:
        rows = matched_rows
    else:
        rows = project.nutrition(*class_names)

    if as_json:
        print_json_lines(rows)
    elif search_query is not None and rows:
        _print_food_table(rows)
    elif search_query is not None:
        print_message(f"No imported food has a word of {search_query!r}.")
    elif class_names:
        for row in rows:
            _print_class_details(row)
    else:
        _print_class_table(project, rows)


def _parse_matches(raw_matches: list[str]) -> dict[str, str]:
    for raw_match in raw_matches:
        if "=" not in raw_match:
            raise FoodcurateError(f'--match must have the form "DISH=FOOD", got {raw_match!r}.')
    return dict(raw_match.split("=", 1) for raw_match in raw_matches)


def _print_class_table(project: Project, class_rows: list[Row]) -> None:
    print_table(
        {"dish": row["dish"], **_format_nutrient_cells(row["nutrition"]), "match": _format_match(row)}
        for row in class_rows
    )
    if unmatched_rows := [row for row in class_rows if not row["nutrition"] and row["food_id"] != "none"]:
        has_candidates = any(row["candidates"] for row in unmatched_rows)
        next_command = "foodcurate nutrition " + (
            '--match "DISH=FOOD"' if has_candidates else "--import FILE"
        )
        print_message(
            f"{len(unmatched_rows)} of {len(class_rows)} have no figures.\n"
            f"Next: {format_command(project, next_command)}"
        )


def _print_class_details(class_row: Row) -> None:
    nutrients = class_row["nutrition"]
    print_message(f"{class_row['dish']}: {_format_match(class_row) if nutrients else class_row['note']}")
    for serving in class_row["servings"]:
        print_message(f"  {format_portion(serving)}: {format_nutrients(serving)}")
    for recipe_url in nutrients["recipes"] if nutrients else ():
        print_message(f"  {recipe_url}")
    if class_row["candidates"]:
        print_message("Other matches:")
        _print_food_table(class_row["candidates"])


def _print_food_table(food_rows: list[Row]) -> None:
    print_table(
        {
            "id": row["food_id"],
            **_format_nutrient_cells(row["nutrition"]),
            "food": format_nutrition_source(row["nutrition"]),
        }
        for row in food_rows
    )


def _format_nutrient_cells(nutrients: Row | None) -> Row:
    """Return a table cell for each of `NUTRIENT_COLUMNS` and the serving. Only calories show their range."""
    if not nutrients:
        return dict.fromkeys([*NUTRIENT_COLUMNS, "serving"])
    if nutrients["range"]:
        nutrients = nutrients | {"range": {"calories": nutrients["range"]["calories"]}}
    cells = {column: format_nutrient(nutrients, key) for column, key in NUTRIENT_COLUMNS.items()}
    return cells | {"serving": format_portion(nutrients)}


def _format_match(class_row: Row) -> str:
    if class_row["nutrition"]:
        return f"{format_nutrition_source(class_row['nutrition'])} ({class_row['match']})"
    if class_row["match"]:
        return str(class_row["note"])
    return f"none (nearest: {class_row['candidates'][0]['food']})" if class_row["candidates"] else "none"
