package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// onFile makes a script command that takes the name of one file.
func onFile(do func(path string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) != 1 {
			ts.Fatalf("usage: COMMAND FILE")
		}
		ts.Check(do(ts.MkAbs(args[0])))
	}
}

// await waits for a command in the background to write a file.
func await(path string) (err error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, err = os.Stat(path); err == nil {
			break
		}
	}
	return err
}

// halve cuts a file off in the middle.
func halve(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return os.Truncate(path, info.Size()/2)
}

// archive writes a .tar.gz that holds one file of an OMNeT++ data set, long enough to be cut within it.
func archive(path string) error {
	var text []byte
	for i := range 5000 {
		text = fmt.Append(text, i*i, ",")
	}
	var data bytes.Buffer
	packed := gzip.NewWriter(&data)
	files := tar.NewWriter(packed)
	if err := files.WriteHeader(&tar.Header{Name: "run/simulationResults.txt", Size: int64(len(text))}); err != nil {
		return err
	}
	_, err := files.Write(text)
	return errors.Join(err, files.Close(), packed.Close(), os.WriteFile(path, data.Bytes(), 0o600))
}
