package jobs

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
)

// envShebang matches a first line such as "#!/usr/bin/env python3". A carriage
// return is part of the name, as it is to the kernel.
var envShebang = regexp.MustCompile(`^#![ \t]*\S*/env[ \t]+([^-= \t\n][^= \t\n]*)[ \t]*\n`)

// Check reports a program that cannot be found, before any message is received.
//
// It also looks for the interpreter of a script that is run through env. Without
// one, env starts and exits with 127, which looks like a job that ran and failed.
func (c Command) Check() error {
	path, err := exec.LookPath(c.Argv[0])
	if err != nil {
		return err
	}
	if match := envShebang.FindSubmatch(firstLine(path)); match != nil {
		if _, err := exec.LookPath(string(match[1])); err != nil {
			return fmt.Errorf("the #! line of %s names a missing interpreter: %w", c.Argv[0], err)
		}
	}
	return nil
}

// firstLine is empty for a program that may be run but not read.
func firstLine(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n') // reads one buffer at most
	return line
}
