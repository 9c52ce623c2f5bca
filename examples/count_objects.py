"""Counting the objects in an image, as in R1-V. Only completions and golds go to the service, never an image."""

import recipe
import tiny
from PIL import Image, ImageDraw


def prompted(row: recipe.Row) -> recipe.Row:
    return {"prompt": [{"role": "user", "content": f"{row['problem']} {recipe.INSTRUCTION}"}]}


def picture(count: int) -> recipe.Row:
    image = Image.new("RGB", (32, 32))
    for x, y in [(2, 2), (18, 2), (2, 18), (18, 18)][:count]:
        ImageDraw.Draw(image).ellipse((x, y, x + 12, y + 12), fill="red")
    return {
        "image": image,
        "problem": "How many items are there in the image?",
        "solution": f"<answer> {count} </answer>",
    }


if __name__ == "__main__":
    recipe.train(
        prompted,
        tiny_rows=lambda: [picture(1 + n % 4) for n in range(40)],
        tiny_model=lambda: tiny.vision_model(map(tiny.answer, "1234")),
    )
