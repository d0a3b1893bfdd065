"""Has numba optimise each kernel once, as a whole program.

By itself, numba optimises every function together with all that it calls, and turns each into
machine code, which in a deep call tree repeats most of the work at every level. It also keeps each
callee's full signature: seven numbers for every array, used or not.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _CalleeCodegen:
    """numba's own, except that a function with no machine code has no environment to set."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _CalleeLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class CalleeCompiler(Compiler):
    """For a function that Python never calls: it is only made ready to be linked."""

    def define_pipelines(self) -> Any:
        codegen = _CalleeCodegen(self.state.targetctx.codegen())
        self.state.library = _CalleeLibrary(codegen, self.state.func_id.func_qualname)
        return super().define_pipelines()


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and "couriergym" in function.name:
                function.linkage = Linkage.internal  # so that unused arguments can be dropped
        super()._optimize_final_module()


class KernelCompiler(Compiler):
    def define_pipelines(self) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(codegen, self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()
