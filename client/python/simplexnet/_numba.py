"""Lets Numba call `net.at`. It comes here through the `_numba_type_` of a network, or of its `at`.

Compiled code holds only the address of the C++ network, and passes it to one C function.
"""

import math
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, imputils, registry, types
from numba.core.typing import signature

_kept: list[Any] = []  # Networks whose addresses are constants in compiled code.


class NetworkType(types.Opaque, types.Callable):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, function_address: int) -> None:
        self.inputs, self.outputs, self.function_address = inputs, outputs, function_address
        super().__init__(f"simplexnet.Network({inputs}, {outputs})")

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        if (
            keywords
            or len(args) != self.inputs
            or not all(isinstance(a, types.Integer | types.Float) for a in args)
        ):
            return None
        result = types.float64 if self.outputs == 1 else types.UniTuple(types.float64, self.outputs)
        return signature(result, *[types.float64] * self.inputs, recvr=self)

    def get_call_signatures(self) -> Any:
        return [], False

    def get_impl_key(self, signature: Any) -> Any:
        return NetworkType


def type_of(evaluator: Any) -> NetworkType:
    inputs, outputs = evaluator.shape
    return NetworkType(inputs, outputs, evaluator.function_address)


extending.register_model(NetworkType)(extending.models.OpaqueModel)


@extending.overload_attribute(NetworkType, "at")
def _at(network: Any) -> Any:
    def itself(network: Any) -> Any:
        return network

    return itself


@imputils.lower_constant(NetworkType)
def _constant(context: Any, builder: Any, kind: NetworkType, network: Any) -> Any:
    _kept.append(network)
    return context.add_dynamic_addr(builder, network.network_address, info=kind.name)


@extending.unbox(NetworkType)
def _argument(kind: NetworkType, network: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(network, "network_address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return extending.NativeValue(address)


@extending.lower_builtin(NetworkType, NetworkType, types.VarArg(types.float64))
def _call(context: Any, builder: Any, call: Any, args: Any) -> Any:
    kind, (network, *numbers) = call.args[0], args
    point = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, numbers))
    values = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), kind.outputs))
    prototype = ir.FunctionType(cgutils.int32_t, [network.type, point.type, values.type])
    address = context.add_dynamic_addr(builder, kind.function_address, info="simplexnet")
    code = builder.call(builder.bitcast(address, prototype.as_pointer()), [network, point, values])
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, code)):
        # Inside prange, Numba would drop an exception and leave the loop's results unset.
        builder.store(ir.Constant(values.type.pointee, [math.nan] * kind.outputs), values)
    result = builder.load(values)
    return result if kind.outputs > 1 else builder.extract_value(result, 0)


# A network that is a global brings Numba here in the middle of a compilation, after it read its rules.
registry.cpu_target.target_context.refresh()
