// usage: stacks SHAPE   Does some work under a stack of a known shape.
package main

/*
extern void callback(void);

static __attribute__((noinline)) void c_spin(void)
{
	for (volatile int i = 0; i < 150000000; i++)
		;
}

static __attribute__((noinline, unused)) void c_outer(void)
{
	c_spin();
	callback();
	__asm__ volatile("");
}
*/
import "C"

import (
	"os"
	"runtime"
)

var sink int

// It has no frame, so the frame pointer is its caller's.
//
//go:noinline
func leaf(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i ^ sum
	}
	return
}

// Its time goes to its prologue and its epilogue.
//
//go:noinline
func brief() int {
	return leaf(1) + 1
}

//go:noinline
func calls() {
	for i := 0; i < 200000000; i++ {
		sink += brief()
	}
}

//go:noinline
func systemStack() {
	var callers [16]uintptr
	for i := 0; i < 400000; i++ {
		sink += runtime.Callers(0, callers[:])
	}
}

//export callback
func callback() {
	sink += leaf(200000000)
}

//go:noinline
func throughC() {
	C.c_outer()
}

func main() {
	map[string]func(){"calls": calls, "system": systemStack, "c": throughC}[os.Args[1]]()
}
