"""`v_mfma_ld_scale_b32` written on its own line."""

import numpy as np
from opcode_cases import wherever_it_exists
from snippets import marked, run, sites


@wherever_it_exists("v_mfma_ld_scale_b32")
def test_it_scales_the_matrix_instruction_that_follows(name, target):
    """A and B are all 1.0 in fp8, and the scales are 2 and 4. The MFMA needs abid:1, for which it has no syntax."""
    ones = "\n".join(f"v_mov_b32 v{n}, 0x38383838" for n in range(8, 16))
    body = f"""{ones}
        v_mov_b32 v2, 128
        v_mov_b32 v3, 129
        {name} v2, v3 op_sel_hi:[0,0]
        .long 0xd3ad0804, 0x02021108  ; v_mfma_f32_16x16x128_f8f6f4 v[4:7], v[8:15], v[8:15], 0
        global_store_dword v1, v4, s[8:9]"""
    out, findings = run(body, target=target, checks="none")
    assert (out.view(np.float32)[:64].tolist(), findings) == ([128 * 2 * 4] * 64, [])


def test_alone_it_is_refused():
    body = "v_mfma_ld_scale_b32 v0, v1 ;!\ns_nop 0\ns_nop 0"
    _, findings = run(body, target="gfx950")
    assert sites(findings) == [("instruction", *marked(body))]
    assert "v_mfma_scale" in findings[0].message
