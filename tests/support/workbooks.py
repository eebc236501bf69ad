"""Workbooks from grids of values, by sheet name."""

import io
from datetime import date

import openpyxl
import xlwt


def xlsx(sheets, hidden=(), stray=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in grid:
            sheet.append(row)
        if stray:
            sheet[stray] = "x"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def xls(sheets, hidden=()):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy/m/d")
    for name, grid in sheets.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(name in hidden)
        for line, row in enumerate(grid):
            for column, value in enumerate(row):
                sheet.write(line, column, value, *[dated] * isinstance(value, date))
    book.save(saved := io.BytesIO())
    return saved.getvalue()
