#include "textflag.h"

// skewedClock is clock_gettime as the runtime calls it: the clock's id in DI, and the result at SI.
TEXT skewedClock<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ	DI
	PUSHQ	SI
	PUSHQ	SI // keeps the stack aligned
	MOVQ	·realClock(SB), AX
	TESTQ	AX, AX
	JZ	kernel
	CALL	AX
	JMP	read
kernel:
	MOVQ	$228, AX // SYS_clock_gettime, on a system without a vDSO
	SYSCALL
read:
	POPQ	SI
	POPQ	SI
	POPQ	DI
	TESTL	DI, DI // CLOCK_REALTIME is 0
	JNZ	done
	MOVQ	·skewSeconds(SB), CX
	ADDQ	CX, (SI)
done:
	RET

TEXT ·installSkew(SB), NOSPLIT, $0
	MOVQ	runtime·vdsoClockgettimeSym(SB), AX
	MOVQ	AX, ·realClock(SB)
	LEAQ	skewedClock<>(SB), AX
	MOVQ	AX, runtime·vdsoClockgettimeSym(SB)
	RET
