# The queues of a small shop.
queues:
  - name: orders
    settings:
      lease_seconds: 60
      max_receives: 3
      tags: { owner: "Zoë" }
    messages:
      - 007
      - body: "café 😀"
        priority: 2
        group: customer-1
        properties: { source: web }
  - name: orders-poison
    messages: [failed earlier]
  - name: mail
    push:
      url: http://127.0.0.1:9/mail
      paused: true
  - audit
