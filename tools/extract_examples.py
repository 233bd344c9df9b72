"""Writes the C++ examples of the manual as a test: extract_examples.py OUTPUT PAGE..."""

import re
import sys
from pathlib import Path

HEAD = """#include <gtest/gtest.h>
#include <iostream>
#include "tercet/tercet.hpp"
namespace tc = tercet;
"""


def main(output: str, *pages: str) -> None:
    source = HEAD
    for page in map(Path, pages):
        for number, block in enumerate(
            re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
        ):
            # What an example prints stands in the comments of its lines that print.
            printed = "".join(re.findall(r"^std::cout.*// (.*\n)", block, re.MULTILINE))
            body = re.sub(r"^(#include|namespace tc).*\n", "", block, flags=re.MULTILINE)
            source += f"""TEST(Manual, {page.stem}{number}) {{
testing::internal::CaptureStdout();
{{\n{body}}}
EXPECT_EQ(testing::internal::GetCapturedStdout(), R"({printed})");
}}\n"""
    Path(output).write_text(source)


if __name__ == "__main__":
    main(*sys.argv[1:])
