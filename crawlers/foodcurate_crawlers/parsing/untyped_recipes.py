"""Detection of a recipe on a page that has no schema.org Recipe, from its CSS classes and its text."""

import re
from urllib.parse import unquote, urlsplit

from scrapy.http import HtmlResponse

MIN_QUANTITY_COUNT = 3
MAX_INGREDIENTS_HEADINGS = 4  # A page with more, and no article type, is an archive of full posts.
# The recipe containers of hRecipe, h-recipe and the WordPress recipe plugins.
_RECIPE_CARD_CLASSES = {
    *("hrecipe", "h-recipe", "wprm-recipe", "tasty-recipes", "mv-recipe-card", "easyrecipe", "zlrecipe"),
    *("wpurp-container", "wp-block-wpzoom-recipe-card-block-recipe-card", "jetpack-recipe"),
}
_INGREDIENTS_HEADING = re.compile(
    r"\W*(?:(?:the|les|gli|recipe|main) )?(?:ingr[eé]di[eë]n[a-zț]*|zutaten|składniki|suroviny|sastojci"
    r"|sestavine|hozzávalók|ainekset|malzemeler|benodigdheden|(?:what )?you(?:['\u2019]ll| will)? need|υλικά"
    r"|ингредиенты|інгредієнти|bahan|nguyên liệu|ส่วนผสม|सामग्री|المكونات|מצרכים"
    r"|材料|食材|用料|재료)(?!\w).{0,30}",
    re.IGNORECASE,
)
_INSTRUCTIONS_HEADING = re.compile(
    r"\W*(?:instru[ck]\w+|directions?|method|steps|pr[eé]para\w+|proced\w+|how to (?:make|cook)|elaboración"
    r"|modo de \w+|zubereitung|anleitung|bereiding\w*|przygotowanie|postup|fremgangsmå\w+|gör så här"
    r"|приготовление|εκτέλεση|cách làm|विधि|作り方|做法)(?!\w).{0,15}",
    re.IGNORECASE,
)
_RECIPE_WORD = re.compile(
    r"(?i)recipe|recette|re[cz]ept|recei?ta|ricett|przepis|opp?skrift|resep|рецепт|συνταγ|レシピ|食谱|레시피"
)
_QUANTITY = re.compile(
    r"(?i)\W{0,3}[\d¼-¾⅓-⅞][\d¼-¾⅓-⅞\s.,/\u2044\u2013-]{0,8}"
    r"(?:k?g|gr|grams?|gramm|[mcd]l|oz|ounces?|lbs?|pounds?|cups?|tsps?|tbsps?|tbs|(?:tea|table)spoons?"
    r"|cloves?|[et]l|[ms]sk|ss|ts|tsk|cucharad\w+|tazas?|cuill\w+|cucchia\w+|colher\w*|xícaras?|\u0433|мл)\b"
)
_CONTENT_TEXTS_XPATH = (
    "//body//text()[normalize-space()][not(ancestor::a or ancestor::nav or ancestor::footer"
    " or ancestor::aside or ancestor::select or ancestor::script or ancestor::style)]"
)


def has_untyped_recipe(response: HtmlResponse, page_type: str) -> bool:
    """Return whether `response`, whose og:type is `page_type`, has one recipe card or a recipe's text."""
    class_lists = response.xpath("//*[not(ancestor::a or ancestor::aside)]/@class[contains(., 'ecipe')]")
    card_count = sum(
        not _RECIPE_CARD_CLASSES.isdisjoint(names.lower().split()) for names in class_lists.getall()
    )
    if card_count == 1 or response.css("[itemprop=ingredients], [itemprop=recipeIngredient]"):
        return True
    if "product" in page_type:  # A food product lists ingredients too.
        return False
    texts = [text.strip() for text in response.xpath(_CONTENT_TEXTS_XPATH).getall()]
    heading_count = sum(bool(_INGREDIENTS_HEADING.fullmatch(text)) for text in texts)
    has_instructions = any(map(_INSTRUCTIONS_HEADING.fullmatch, texts))
    has_quantities = len({text for text in texts if _is_ingredient_line(text)}) >= MIN_QUANTITY_COUNT
    is_article = "article" in page_type or "recipe" in page_type
    if is_article and (heading_count or has_quantities):
        return True
    page_path = unquote(urlsplit(response.url).path)
    is_named_recipe = bool(_RECIPE_WORD.search(f"{page_path} {response.xpath('string(//title)').get()}"))
    if heading_count > MAX_INGREDIENTS_HEADINGS or card_count > 1:
        return False
    if has_quantities:
        return bool(heading_count) or has_instructions or is_named_recipe
    return bool(heading_count) and has_instructions and is_named_recipe


def is_ingredients_text(text: str) -> bool:
    """Return whether `text` is a heading such as "Ingredients", or a line of an ingredient list."""
    return bool(_INGREDIENTS_HEADING.fullmatch(text.strip())) or _is_ingredient_line(text.strip())


def _is_ingredient_line(text: str) -> bool:
    """Return whether `text` is a quantity and a name. A bare "12 g" is usually from a nutrition table."""
    quantity = _QUANTITY.match(text)
    return quantity is not None and len(text) - quantity.end() > 2
