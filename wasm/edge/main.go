//go:build wasip1

// Command edge is dibsq as a WASI reactor over its host's SQL. docs/wasi.md specifies the interface.
package main

import (
	"encoding/binary"
	"runtime"
	"unsafe"

	"github.com/dibsq/dibsq/internal/hosted"
	"github.com/dibsq/dibsq/wasm/internal/reactor"
)

const (
	// firstGuess is room for the result of most statements, so that they take one call of the host.
	firstGuess = 2 << 10
	// largeCallBytes is the size of input and answer from which a call's garbage is collected at once.
	largeCallBytes = 1 << 20
)

var (
	module = reactor.New(hosted.Config, runSQL)
	// These keep the memory alive while the host has its address.
	input, output []byte
)

func main() {}

// Input reserves room for the host to write a call in.
//
//go:wasmexport input
func Input(size uint32) unsafe.Pointer {
	// A module's memory never shrinks, and a Worker has 128 MB in all. Left to its own
	// pace, the collector would let the copies of one large message lie beside the next's.
	if len(input)+len(output) > largeCallBytes {
		input, output = nil, nil
		runtime.GC()
	}
	input = make([]byte, size)
	return address(input)
}

// Call answers that call, and returns the address of the answer's length and content.
//
//go:wasmexport call
func Call() unsafe.Pointer {
	output = module.Call(append(output[:0], 0, 0, 0, 0), input)
	binary.LittleEndian.PutUint32(output, uint32(len(output)-4))
	// Other goroutines, the garbage collector's among them, run only when this one yields.
	runtime.Gosched()
	return address(output)
}

//go:wasmimport dibsq sql
func hostSQL(statement unsafe.Pointer, size uint32, result unsafe.Pointer, capacity uint32) (resultSize uint32)

func runSQL(statement []byte) []byte {
	result := make([]byte, firstGuess)
	size := hostSQL(address(statement), uint32(len(statement)), address(result), firstGuess)
	if size > firstGuess {
		result = make([]byte, size)
		hostSQL(nil, 0, address(result), size)
	}
	return result[:size]
}

func address(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }
