"""From document to approval: signatures, verification, tickets and the nightly job."""
