"""Runs exported files in the tools that they are for."""

import ctypes
import os
import re
import subprocess
import sys

import highspy
import numpy as np
import onnx
import onnxruntime

WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion", "-Werror"]

BATCH = """
#include "{header}"
void run(const {real} *x, {real} *y, int *outside, long count) {{
  for (long i = 0; i < count; ++i) outside[i] = net_eval(x + i * net_inputs, y + i * net_outputs);
}}
"""


def comment_metadata(path):
    """The keys and values in the comment that opens a C header or an LP model."""
    with path.open() as file:
        text = re.sub(r"\n( \*|\\) {5}", "", file.read(1 << 20))
    return dict(re.findall(r"^(?: \*|\\) (\w+): (.*)", text, re.M))


def run_with_oldest(*arguments):
    """Runs Python with the oldest supported versions of the tools in front, and returns its output."""
    env = {**os.environ, "PYTHONPATH": f"{sys.prefix}/oldest"}
    return subprocess.check_output([sys.executable, *arguments], env=env, text=True)


class OldestOnnx:
    PROGRAM = """
import sys, numpy, onnxruntime
assert onnxruntime.__version__.startswith("1.19.")
_, model, file = sys.argv
numpy.save(file, onnxruntime.InferenceSession(model).run(None, {"x": numpy.load(file)})[0])
"""

    def __init__(self, path):
        self.path = path

    def __call__(self, points):
        file = self.path.with_suffix(".npy")
        np.save(file, np.asarray(points, float))
        run_with_oldest("-c", self.PROGRAM, self.path, file)
        return np.load(file)


class Onnx:
    def __init__(self, path, batch=None):
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        if batch:
            options.add_free_dimension_override_by_name("batch", batch)
        self.session = onnxruntime.InferenceSession(path, options)
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.type = {"tensor(float)": np.float32, "tensor(double)": np.float64}[
            self.session.get_inputs()[0].type
        ]

    def __call__(self, points):
        return self.session.run(None, {"x": np.asarray(points, self.type)})[0].astype(float)


class Header:
    """A header with the prefix `net`, compiled as C99."""

    def __init__(self, path, real, flags=("-O1",)):
        self.metadata = comment_metadata(path)
        self.type = {"float": np.float32, "double": np.float64}[real]
        self.outputs = int(re.search(r"#define net_outputs (\d+)", path.read_text())[1])
        library = path.with_suffix(".so")
        command = ["gcc", "-std=c99", *WARNINGS, *flags, "-shared", "-fPIC", "-xc", "-", "-o", library, "-lm"]
        subprocess.run(command, input=BATCH.format(header=path, real=real), text=True, check=True)
        self.run = ctypes.CDLL(library).run

    def __call__(self, points):
        x = np.ascontiguousarray(points, self.type)
        y, outside = np.empty((len(x), self.outputs), self.type), np.empty(len(x), np.intc)
        self.run(x.ctypes, y.ctypes, outside.ctypes, ctypes.c_long(len(x)))
        assert (np.isnan(y) == outside[:, None]).all()
        return y.astype(float)


class Milp:
    def __init__(self, path):
        self.metadata = comment_metadata(path)
        self.solver = highspy.Highs()
        self.solver.silent()
        self.solver.setOptionValue("mip_rel_gap", 0)
        assert self.solver.readModel(str(path)) == highspy.HighsStatus.kOk

    def column(self, name):
        status, index = self.solver.getColByName(name)
        assert status == highspy.HighsStatus.kOk
        return index

    def binaries(self):
        return self.solver.getLp().integrality_.count(highspy.HighsVarType.kInteger)

    def minimum(self, sign=1):
        """The least sign * y0, or None if the model is infeasible."""
        self.solver.changeColCost(self.column("net_y0"), sign)
        self.solver.run()
        if self.solver.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            return None
        assert self.solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return self.solver.getObjectiveValue()

    def fix(self, point):
        for axis, x in enumerate(point):
            self.solver.changeColBounds(self.column(f"net_x{axis}"), x, x)
