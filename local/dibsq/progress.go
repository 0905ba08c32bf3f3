package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// newProgress returns a progress bar on standard error, which draws only on a
// terminal. With a total of -1 it is a spinner and a count. Options override these defaults.
func newProgress(description string, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append([]progressbar.Option{
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription(description), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100 * time.Millisecond), progressbar.OptionClearOnFinish(),
		// Without this a spinner redraws itself from a goroutine, over whatever is printed next.
		progressbar.OptionSetSpinnerChangeInterval(0),
	}, options...)...)
}

// newFileProgress returns a bar for the bytes that are read from a file. It is a
// spinner for a pipe, and is hidden while the user types the input.
func newFileProgress(description string, file *os.File) *progressbar.ProgressBar {
	size := int64(-1)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	visible := isTerminal(os.Stderr) && !isTerminal(file)
	return newProgress(description, size, progressbar.OptionShowBytes(true), progressbar.OptionSetVisibility(visible))
}

// clearProgress erases the bar, so that something else can be printed on its line.
func clearProgress(bar *progressbar.ProgressBar) {
	_ = bar.Clear() // a failure to draw does not matter
}
