"""Solves LP files with each solver's defaults. As a program: HiGHS on the file that is named."""

import json
import re
import subprocess
import sys

import highspy
import numpy as np
import pyscipopt

# Each function returns the variables at the minimum by name, or None if the model is infeasible.


def highs(path):
    solver = highspy.Highs()
    solver.silent()
    assert solver.readModel(str(path)) == highspy.HighsStatus.kOk
    solver.run()
    if solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return None
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return dict(zip(solver.getLp().col_names_, solver.getSolution().col_value, strict=True))


def scip(path):
    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(path))
    model.optimize()
    if model.getStatus() == "infeasible":
        return None
    assert model.getStatus() == "optimal"
    return {variable.name: model.getVal(variable) for variable in model.getVars()}


def cbc(path):
    text, binary = path.with_suffix(".txt"), path.with_suffix(".bin")  # The text has only 8 digits.
    command = ["cbc", path, "solve", "printingOptions", "all", "solution", text, "saveSolution", binary]
    subprocess.run(command, check=True, capture_output=True)
    status, *lines = text.read_text().replace("**", "").splitlines()
    if "infeasible" in status.lower():
        return None
    assert status.startswith("Optimal")
    rows, columns = np.fromfile(binary, np.int32, 2)
    values = np.fromfile(binary, offset=16)[2 * rows :][:columns]
    return dict(zip([line.split()[1] for line in lines[rows:]], values, strict=True))


def glpk(path):
    solution, problem = path.with_suffix(".txt"), path.with_suffix(".glp")
    subprocess.run(
        ["glpsol", "--lp", path, "-w", solution, "--wglp", problem], check=True, capture_output=True
    )
    text = solution.read_text()
    if "INTEGER EMPTY" in text:
        return None
    assert "INTEGER OPTIMAL" in text
    names = dict(re.findall(r"^n j (\d+) (\S+)", problem.read_text(), re.M))
    return {names[column]: float(value) for column, value in re.findall(r"^j (\d+) (\S+)", text, re.M)}


if __name__ == "__main__":
    print(json.dumps([highspy.Highs().version(), highs(sys.argv[1])]))
