// Package sqs tests the Amazon SQS dialect from outside, through AWS's own
// clients and raw requests in both protocols.
//
// Like package suite, it runs against a handler in this process, or against the
// endpoint in DIBSQ_TEST_URL.
package sqs
