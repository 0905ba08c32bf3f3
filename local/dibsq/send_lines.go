package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/schollz/progressbar/v3"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/local/internal/lines"
)

// batchBytes ends a batch early, so that its request stays small. A longer line is sent alone.
const batchBytes = 128 << 10

var errLinesRefused = errors.New("some lines were refused, and all the others were sent")

// lineSender sends a file in batches, one at a time, so that its order is kept.
type lineSender struct {
	*sendCommand
	bar           *progressbar.ProgressBar
	sent, refused int
}

func (c *sendCommand) sendLines(ctx context.Context) error {
	file, err := openInput(c.Lines)
	if err != nil {
		return err
	}
	defer file.Close()
	s := &lineSender{sendCommand: c, bar: newFileProgress("sending", file)}
	err = s.sendAll(ctx, io.TeeReader(file, s.bar))
	clearProgress(s.bar)
	if err != nil {
		return err
	}
	if err := c.say(map[string]int{"sent": s.sent, "refused": s.refused}, "sent %s to %s", counted(int64(s.sent), "message"), c.Queue); err != nil || s.refused == 0 {
		return err
	}
	return errLinesRefused
}

// readLine is a line of the input, or the error that took its place.
type readLine struct {
	lines.Line
	err error
}

// sendAll sends whatever lines have been read so far as a batch, so that the lines of a slow pipe are not held back.
func (s *lineSender) sendAll(ctx context.Context, input io.Reader) error {
	read := make(chan readLine, apiv1.MaxBatch)
	go func() {
		defer close(read)
		for line, err := range lines.Read(input, maxMessageBytes) {
			read <- readLine{line, err}
		}
	}()

	var batch []lines.Line
	size, propertyBytes := 0, len(strings.Join(s.Property, ""))
	flush := func() error {
		err := s.sendBatch(ctx, batch)
		batch, size = nil, 0
		return err
	}
	var readErr error
	for line := range read {
		lineSize := len(line.Text) + propertyBytes
		if size+lineSize > batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(line.err, lines.ErrTooLong):
			s.refuse(line.Line, line.err)
		case line.err != nil:
			readErr = line.err
		case !utf8.ValidString(line.Text):
			s.refuse(line.Line, apiclient.ErrNotText)
		default:
			batch, size = append(batch, line.Line), size+lineSize
		}
		if len(batch) == apiv1.MaxBatch || len(read) == 0 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if readErr != nil {
		return fmt.Errorf("stopped after sending %s: %w", counted(int64(s.sent), "message"), readErr)
	}
	return nil
}

func (s *lineSender) sendBatch(ctx context.Context, batch []lines.Line) error {
	if len(batch) == 0 {
		return nil
	}
	drafts := make([]apiv1.Draft, len(batch))
	for i, line := range batch {
		drafts[i] = s.draft(line.Text)
	}
	results, err := s.api.SendBatch(ctx, s.Queue, drafts)
	first, last := batch[0].Number, batch[len(batch)-1].Number
	if len(batch) == 1 && apiclient.Code(err) == apiv1.CodeTooLarge {
		s.refuse(batch[0], err)
		return nil
	}
	if apiclient.Retryable(err) {
		return fmt.Errorf("lines %d to %d may or may not have been sent, and later ones were not: %w", first, last, err)
	}
	if err != nil {
		return fmt.Errorf("line %d and later ones were not sent: %w", first, err)
	}
	for i, result := range results {
		if result.Problem != nil {
			s.refuse(batch[i], result.Problem)
		} else {
			s.sent++
		}
	}
	return nil
}

func (s *lineSender) refuse(line lines.Line, why error) {
	s.refused++
	clearProgress(s.bar)
	warn("line %d: %s", line.Number, why)
}
