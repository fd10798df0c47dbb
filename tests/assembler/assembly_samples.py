"""Sources that the tests of the assembler share."""

KERNEL = """\
\t.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
\t.text
\t.globl scale
\t.p2align 8
scale: ; doubles each element
\ts_load_dwordx2 s[2:3], s[0:1], 0x0
\tv_lshlrev_b32 v1, 2, v0
\ts_waitcnt lgkmcnt(0)
\ts_getpc_b64 s[4:5]
\ts_add_u32 s4, s4, table@rel32@lo+4
\ts_addc_u32 s5, s5, table@rel32@hi+12
.Lagain:
\tglobal_load_dword v2, v1, s[2:3] offset:4 // the next one
\ts_waitcnt vmcnt(0)
\tv_mul_f32 v2, 2.0, v2
\ts_cbranch_execz .Lagain
\tglobal_store_dword v1, v2, s[2:3]
\ts_endpgm
\t.data
table:
\t.long 1, 2, 3, 4
\t.quad table+8
\t.rodata
\t.p2align 6
\t.amdhsa_kernel scale
\t\t.amdhsa_user_sgpr_kernarg_segment_ptr 1
\t\t.amdhsa_next_free_vgpr .amdgcn.next_free_vgpr
\t\t.amdhsa_next_free_sgpr .amdgcn.next_free_sgpr
\t\t.amdhsa_accum_offset 4
\t.end_amdhsa_kernel
\t.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: scale
    .symbol: scale.kd
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 3
    .max_flat_workgroup_size: 0x100
    .args:
      - {.name: data, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
...
\t.end_amdgpu_metadata
"""

HIP_PRELUDE = """
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define ID __builtin_amdgcn_workitem_id_x()
"""
HIP_WITH_CALLS = (
    HIP_PRELUDE
    + """
__device__ __attribute__((noinline)) int halve(int x) { while (x % 2 == 0 && x) x /= 2; return x; }
extern "C" __global__ void first(int* out, int n) { for (int i = ID; i < n; i += 64) out[i] = halve(out[i]); }
template <int N> __global__ void second(float* out, float x) { out[ID] = x * N; }
template __global__ void second<3>(float*, float);
"""
)
HIP_WITH_GLOBALS = (
    HIP_PRELUDE
    + """
__device__ int counter;
__device__ int weights[4] = {3, 1, 4, 1};
__device__ int* chosen = &weights[2];
extern "C" __global__ void gather(int* out) { out[ID] = weights[ID & 3] + *chosen + counter++ + "text"[ID & 3]; }
"""
)

# Each assembles to the same .text with llvm-mc.
DIALECT = {
    "numeric labels": "1: s_nop 0\ns_branch 1f\ns_branch 1b\n1: s_branch 1b\n2: 3: s_cbranch_scc0 2b\ns_branch .",
    "precedence": ".long 1+2*3, 1|2+3, 6&3^1, 1<<4+1, -7/2, -7%2, 2>1, 1==2, !0, ~5, 1&&2, 0||0, 5!3, 'a', 0b101, 017",
    "variables": "x = 4\nv_mov_b32 v[x], x\n.set x, x+96\nv_mov_b32 v[x+1], x\n.equ y, x*2\ns_mov_b32 s[y/50], -y",
    "symbols like registers": "a0 = 4\ns1 = a0+a0\nv_mov_b32 v[a0], s1\nds_read_b32 v[s1 - a0], v0 offset:s1\n.long s1",
    "late symbols": ".long a, b\n.set a, b+1\n.set b, 5\ns_mov_b32 s0, a\n.set b, 9\n.long a, b",
    "distances": "a: s_mov_b32 s0, b-a\nb: s_mov_b32 s1, b-a\nn = (b-a)/4\n.long n, .-a\n.rept b-a\ns_nop 1\n.endr",
    "label as literal": "s_getpc_b64 s[0:1]\ns_add_i32 s2, there, 4\ns_nop 0\nthere: s_endpgm",
    "moving label": "p = .\ns_nop 0\ns_branch p\np = .\ns_nop 0\ns_branch p",
    "quoted names": '"a b": s_nop 0\ns_branch "a b"\n.set "c d", 3\n.long "c d"',
    "functions": ".long max(1,7,3), or(1,4), alignto(13,8), totalnumvgprs(3,5), extrasgprs(1,0,0)\n"
    ".long occupancy(8,8,512,7,8,104,130), occupancy(10,4,256,7,10,90,24)\n"
    ".long occupancy(8,8,512,7,6,0,0), max(z,2)\nz = 6",
    "predefined": ".long .amdgcn.gfx_generation_number, .amdgcn.gfx_generation_minor, .amdgcn.gfx_generation_stepping\n"
    "v_mov_b32 v9, s20\ns_mov_b64 vcc, exec\nv_accvgpr_write_b32 a40, v1\n"
    ".long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr\n.set .amdgcn.next_free_vgpr, 0\n"
    "ds_read_b64 v[2:3], v0\n.long .amdgcn.next_free_vgpr",
    "not predefined": ".ifdef .option.machine_version_major\nbad\n.endif\ns_nop 0",
    "data": '.byte 1, -1, 255\n.short -2\n.quad -1, 1<<40\n.ascii "a;b\\n\\101\\x41", "//"\n.asciz "#"\n'
    ".float 1.5, -2, inf\n.double 0.1\n.uleb128 0, 300\n.sleb128 -1, 64, -65\n.zero 3\n.space 2, 7\n.skip 1",
    "fill": ".fill 2\n.fill 2, 2, 0x1234\n.fill 1, 8, -1\n.fill 0, 4, 1\n.org 32, 9\n.org .+4",
    "alignment": "s_nop 1\n.p2align 4\n.long 1\n.balign 16\n.byte 2\n.align 8, 5\n.p2alignl 6, 0xbf9f0000\n.long 1\n"
    ".p2align 4,,3\n.p2align 3,,4\n.p2align 4, 0",
    "sections": "s_nop 1\n.data\n.long 1\n.previous\ns_nop 2\n.pushsection .rodata\n.long 2\n.popsection\ns_nop 3",
    "comments": "# one\ns_nop 1 ; it's two\ns_nop /* three */ 2 // four\n/* five\n s_nop 9 */\ns_nop 3",
    "macro arguments": ".macro m a, b=2, c=3\n.long \\a, \\b, \\c\n.endm\nm 1\nm 4 5 6\nm 1,,9\nm c=7, a=8\n"
    'm 1 + 2, (3 + 4) 5\nm 5 -1\nm "1, 2"',
    "macro varargs": ".macro op name:req, rest:vararg\nv_\\name\\()_f32 \\rest\n.endm\nop add, v0, v1, v2\n"
    "op mul v0, -v1, |v2| clamp",
    "macro counter": ".macro spin\n.Lspin\\@: s_cbranch_scc1 .Lspin\\@\n.long \\@, \\+\n.endm\nspin\nl: spin",
    "macro recursion": ".macro down n\n.if \\n == 0\n.exitm\n.endif\n.long \\n\ndown (\\n-1)\n.endm\ndown 5",
    "macro in macro": ".macro make name, n\n.macro \\name x\n.long \\n*\\x\n.endm\n.endm\nmake triple, 3\ntriple 5\n"
    ".purgem triple\nmake triple, 4\ntriple 5",
    "macro over mnemonic": ".macro s_barrier\ns_nop 7\n.endm\ns_barrier\n.macro .pad n\n.zero \\n\n.endm\n.pad 4",
    "macro modifiers": ".macro load dst, extra\nds_read_b64 \\dst, v0 \\extra\n.endm\n"
    "load v[2:3], offset:8\nload v[4:5]",
    "altmacro": ".altmacro\n.macro m n, t\nv_mov_b32 v\\n, t\n.endm\ni = 3\nm %i+1, <1 + 2>\n.noaltmacro",
    "repeats": "i = 0\n.rept 3\n.rept 2\nv_mov_b32 v[i], i\ni = i + 1\n.endr\n.endr\n.rept 0\nnonsense\n.endr\n"
    ".irp r, 1, 5 7\nv_mov_b32 v\\r, 0\n.endr\n.irpc c, 123\n.long \\c\n.endr\n.rept 2\n.long \\+\n.endr",
    "empty repeats": ".irp r,\n.long 1\\r\n.endr\n.long 5",
    "conditions": ".if 0\n.if 1\nbad\n.else\nbad\n.endif\n.elseif 2 > 1\n.long 1\n.elseif 1\nbad\n.else\nbad\n.endif\n"
    "x = 0\n.ifdef x\n.long 2\n.endif\n.ifndef y\n.long 3\n.endif\n.ifeq x\n.long 4\n.endif\n.ifne x\nbad\n.endif\n"
    ".ifb\n.long 5\n.endif\n.ifnb a\n.long 6\n.endif\n.ifc a, a\n.long 7\n.endif\n.ifnc a,b\n.long 8\n.endif\n"
    '.ifeqs "a","a"\n.long 9\n.endif\n.iflt -1\n.long 10\n.endif\n.ifge -1\nbad\n.else\n.long 11\n.endif',
    "upper-case directives": ".SET n, 2\n.REPT n\nS_NOP 1\n.endr\n.LONG 1",
    "end": "s_nop 0\n.end\nnonsense",
}
