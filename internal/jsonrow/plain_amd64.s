//go:build !purego

#include "textflag.h"

// func plainBlocks(b []byte, at int) int
TEXT ·plainBlocks(SB), NOSPLIT, $0-40
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), CX
	MOVQ at+24(FP), AX
	SUBQ $16, CX

	MOVQ       $0x2020202020202020, DX // spaces
	MOVQ       DX, X0
	PUNPCKLQDQ X0, X0
	MOVQ       $0x2222222222222222, DX // quotes
	MOVQ       DX, X1
	PUNPCKLQDQ X1, X1
	MOVQ       $0x5c5c5c5c5c5c5c5c, DX // backslashes
	MOVQ       DX, X2
	PUNPCKLQDQ X2, X2

block:
	CMPQ     AX, CX
	JGT      done
	MOVOU    (SI)(AX*1), X3
	MOVO     X0, X4
	PCMPGTB  X3, X4         // signed, so bytes past ASCII are below a space too
	MOVO     X3, X5
	PCMPEQB  X1, X5
	PCMPEQB  X2, X3
	POR      X5, X4
	POR      X3, X4
	PMOVMSKB X4, DX
	ADDQ     $16, AX
	TESTL    DX, DX
	JZ       block
	BSFL     DX, DX
	LEAQ     -16(AX)(DX*1), AX

done:
	MOVQ AX, ret+32(FP)
	RET
