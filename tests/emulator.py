"""In place of a GPU: each step is compiled for an H100, and that same LLVM code runs on the CPU.

So the types, the arguments' layout and the threads' independence are tested. Threads run one after
another, the last first. The driver's calls and torch's own work on a GPU are not tested.
"""

import ctypes
import functools
import re
from unittest import mock

import llvmlite.binding as llvm
from numba.cuda.cudadrv import nvvm

from durak_env.gpu.launch import compiled

_LIBRARY = """
@thread = global i32 0
define i32 @sreg.tid.x() { %row = load i32, ptr @thread  ret i32 %row }
define i32 @sreg.ntid.x() { ret i32 64 }
define i32 @sreg.ctaid.x() { ret i32 0 }
define double @__nv_exp(double %x) { %y = call double @llvm.exp.f64(double %x)  ret double %y }
define float @__nv_fmaxf(float %a, float %b) {
  %y = call float @llvm.maxnum.f32(float %a, float %b)  ret float %y
}
define i32 @__nv_isfinited(double %x) {
  %zero = fsub double %x, %x  %is = fcmp ord double %zero, 0.0  %y = zext i1 %is to i32  ret i32 %y
}
"""
_LOOP = """
define void @every_thread(ptr %words) {{
entry:
  {loads}
  %count = trunc i64 %w0 to i32
  br label %next
next:
  %left = phi i32 [%count, %entry], [%row, %next]
  %row = sub i32 %left, 1
  store i32 %row, ptr @thread
  call void @"{name}"({arguments})
  %done = icmp eq i32 %row, 0
  br i1 %done, label %end, label %next
end:
  ret void
}}
"""


def launch(place, step, kinds, words):
    run, count, _engine = _emulated(step, kinds)
    assert len(words) == count
    as_bits = [
        ctypes.c_int64.from_buffer(ctypes.c_double(w)) if type(w) is float else w for w in words
    ]
    run((ctypes.c_int64 * count)(*as_bits))


@functools.cache
def _emulated(step, kinds):
    with mock.patch.object(nvvm, "compile_ir", wraps=nvvm.compile_ir) as spy:
        name, code = compiled(step, kinds, (9, 0))
    assert name.encode() in code.code
    module, *others = map(_for_this_cpu, spy.call_args.args[0])
    for other in others:
        module.link_in(other)
    types = [str(each.type) for each in module.get_function(name).arguments]
    loads = "\n".join(
        f"%p{n} = getelementptr i64, ptr %words, i64 {n}\n%w{n} = load {kind}, ptr %p{n}"
        for n, kind in enumerate(types)
    )
    arguments = ", ".join(f"{kind} %w{n}" for n, kind in enumerate(types))
    driver = _LOOP.format(loads=loads, name=name, arguments=arguments)
    driver += f'declare void @"{name}"({", ".join(types)})'
    module.link_in(llvm.parse_assembly(_LIBRARY + driver))
    missing = [f.name for f in module.functions if f.is_declaration and "llvm." not in f.name]
    assert not missing
    engine = llvm.create_mcjit_compiler(
        module, llvm.Target.from_default_triple().create_target_machine(opt=0)
    )
    engine.finalize_object()
    address = engine.get_function_address("every_thread")
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address), len(types), engine


def _for_this_cpu(text):
    text = re.sub(r'(?m)^(target |!nvvm|@"llvm\.used").*$', "", text)
    return llvm.parse_assembly(text.replace('@"llvm.nvvm.read.ptx.sreg.', '@"sreg.'))
