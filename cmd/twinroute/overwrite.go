package main

import (
	"os"

	"github.com/twinroute/twinroute/twin"
)

// keepInputs refuses a flag's output file if it is one of the inputs. Any of them may be blank.
func keepInputs(flag, output string, inputs ...string) error {
	for _, input := range inputs {
		if sameFile(output, input) {
			return usagef("--%s would overwrite %s, which is an input", flag, output)
		}
	}
	return nil
}

// keepForeign lets a network file be rewritten in place, but not another tool's file.
func keepForeign(output, source string) error {
	refusal := keepInputs("output", output, source)
	if refusal != nil {
		if _, err := twin.ReadFile(source); err == nil {
			return nil
		}
	}
	return refusal
}

// sameFile is false for a terminal or a pipe, which loses nothing by being written to.
func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}
