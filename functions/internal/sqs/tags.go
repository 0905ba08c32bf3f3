package sqs

import (
	"maps"
	"unicode/utf8"

	"github.com/dibsq/dibsq/functions/internal/queue"
)

const (
	maxTags           = 50
	maxTagKeyLength   = 128
	maxTagValueLength = 256
)

func checkTags(tags map[string]string) error {
	if len(tags) > maxTags {
		return invalidParameter("Too many tags added for queue. A queue can have at most %d.", maxTags)
	}
	for key, value := range tags {
		if key == "" || utf8.RuneCountInString(key) > maxTagKeyLength || !isValidText(key) {
			return invalidValue(key, "Tag.Key", "Tag keys must be between 1 and 128 characters in length.")
		}
		if utf8.RuneCountInString(value) > maxTagValueLength || !isValidText(value) {
			return invalidValue(value, "Tag.Value", "Tag values must be at most 256 characters in length.")
		}
	}
	return nil
}

func (r *request) listTags(*onQueue) (listTagsOutput, error) {
	q, err := r.queues().Get(r.ctx, r.ref())
	return listTagsOutput{q.Tags}, err
}

func (r *request) tag(input *tagInput) (none, error) {
	if len(input.Tags) == 0 {
		return none{}, missingParameter("Tags")
	}
	q, err := r.queues().Get(r.ctx, r.ref())
	if err != nil {
		return none{}, err
	}
	merged, patch := map[string]string{}, map[string]*string{}
	maps.Copy(merged, q.Tags)
	for key, value := range input.Tags {
		merged[key], patch[key] = value, &value
	}
	if err := checkTags(merged); err != nil {
		return none{}, err
	}
	return r.configure(queue.Change{Tags: patch})
}

func (r *request) untag(input *untagInput) (none, error) {
	if len(input.TagKeys) == 0 {
		return none{}, missingParameter("TagKeys")
	}
	patch := map[string]*string{}
	for _, key := range input.TagKeys {
		// A key that is too long or invalid cannot name a stored tag, so it is skipped.
		if utf8.RuneCountInString(key) <= maxTagKeyLength && isValidText(key) {
			patch[key] = nil
		}
	}
	return r.configure(queue.Change{Tags: patch})
}
