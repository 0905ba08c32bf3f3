package azure

import "strings"

const queuesOnly = "dibsq serves only the Queue service, and this call is for Blob, File, Table or Data Lake storage"

// foreignHeaders are prefixes of headers that only clients of other Azure Storage services send.
var foreignHeaders = []string{
	"X-Ms-Blob-", "X-Ms-File-", "X-Ms-Share-", "X-Ms-Lease-", "X-Ms-Copy-", "X-Ms-Range", "X-Ms-Type", "X-Ms-Delete-Snapshots",
	"Dataserviceversion",
}

// checkService refuses a call that is meant for another Azure Storage service.
// They share this one's signatures and paths, so a container would otherwise be
// created, or deleted, as a queue.
func (r *request) checkService() error {
	if kind := r.query.Get("restype"); r.query.Has("restype") && !strings.EqualFold(kind, "service") {
		return invalidParameter("restype", kind, queuesOnly)
	}
	for _, name := range []string{"resource", "snapshot", "sharesnapshot", "versionid", "recursive"} {
		if r.query.Has(name) {
			return invalidParameter(name, r.query.Get(name), queuesOnly)
		}
	}
	for name := range r.Request.Header {
		for _, prefix := range foreignHeaders {
			if strings.HasPrefix(name, prefix) {
				return errUnsupportedHeader.with("HeaderName", strings.ToLower(name), "Reason", queuesOnly)
			}
		}
	}
	return nil
}
