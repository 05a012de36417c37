"""Calories, protein, fat and carbohydrate for each class, from crawled recipes or imported tables."""
