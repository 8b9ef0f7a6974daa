package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// progress is a bar on standard error. It shows only on a terminal.
type progress struct{ bar *progressbar.ProgressBar }

// newProgress starts a bar. A total of -1 makes it a spinner.
func newProgress(cmd *cobra.Command, what string, total int) progress {
	file, isFile := cmd.ErrOrStderr().(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return progress{}
	}
	return progress{progressbar.NewOptions(total,
		progressbar.OptionSetWriter(file), progressbar.OptionSetDescription(what), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

// A bar that cannot be drawn is no reason to stop the work, so these drop its errors.

func (p progress) set(done, total int) {
	if p.bar == nil {
		return
	}
	if total >= 0 && total != p.bar.GetMax() {
		p.bar.ChangeMax(total)
	}
	_ = p.bar.Set(done)
}

// clear makes way for a line of output; the next set draws the bar again.
func (p progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

func (p progress) finish() {
	if p.bar != nil {
		_ = p.bar.Finish()
		p.clear()
	}
}
