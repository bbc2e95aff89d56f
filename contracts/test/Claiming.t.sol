// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import "./Base.sol";

contract ClaimingTest is Base {
    function test_anyoneSubmitsAndOnlyTheAccountIsPaid() public {
        publish(10, 20);
        vm.expectEmit();
        emit Rewards.Claimed(ALICE, 10);
        vm.prank(THIEF);
        claim(ALICE, 10, 20);

        vm.assertEq(token.balanceOf(ALICE), 10);
        vm.assertEq(token.balanceOf(THIEF), 0);
    }

    function testFuzz_aClaimPaysTheDifference(uint8 first, uint8 more) public {
        (uint256 before, uint256 total) = (uint256(first) + 1, uint256(first) + more + 2);
        publish(before, 20);
        claim(ALICE, before, 20);
        publish(total, 20);
        claim(ALICE, total, 20);

        vm.assertEq(token.balanceOf(ALICE), total);
        vm.assertEq(rewards.claimed(ALICE), total);
        vm.assertEq(rewards.totalClaimed(), total);
        refused(Rewards.NothingToClaim.selector, total, total);
        claim(ALICE, total, 20);
    }

    function test_aLeafBelowWhatWasClaimedFailsByName() public {
        publish(100, 0);
        claim(ALICE, 100, 0);
        publish(80, 50);
        refused(Rewards.NothingToClaim.selector, 80, 100);
        claim(ALICE, 80, 50);
    }

    function testFuzz_noOtherLeafIsPaid(address account, uint256 total, bytes32[] calldata proof) public {
        publish(10, 20);
        bytes32[] memory real = new bytes32[](1);
        real[0] = leaf(BOB, 20);
        if (account == ALICE && total == 10 || account == BOB && total == 20) return;
        vm.expectRevert(Rewards.InvalidProof.selector);
        rewards.claim(account, total, real);
        vm.expectRevert(Rewards.InvalidProof.selector);
        rewards.claim(account, total, proof);
    }

    function test_nothingIsPaidBeforeAnyRoot() public {
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(ALICE, 10, 20);
    }

    function test_aPendingRootPaysNothing() public {
        publish(10, 20);
        propose(11, 20);
        skip(DELAY - 1);
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(ALICE, 11, 20);
        skip(1);
        claim(ALICE, 11, 20);
    }

    function test_aProofLastsUntilTwoNewerRootsHaveMatured() public {
        publish(10, 20);
        publish(11, 21);
        propose(12, 22);
        claim(ALICE, 10, 20);
        skip(DELAY);
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(BOB, 10, 20);
        claim(BOB, 11, 21);
        claim(BOB, 12, 22);
        vm.assertEq(token.balanceOf(BOB), 22);
    }

    function test_claimsStopAtTheCurrentTotalWhateverTheLeavesSumTo() public {
        by(PUBLISHER).propose(tree(60, 41), 100, 0);
        skip(DELAY);
        claim(ALICE, 60, 41);
        propose(100, 100);
        refused(Rewards.TotalExceeded.selector, 41, 40);
        claim(BOB, 60, 41);
        skip(DELAY);
        claim(BOB, 60, 41);
    }

    function test_theLastUnitOfTheTotalIsPaid() public {
        publish(600, 400);
        claim(ALICE, 600, 400);
        claim(BOB, 600, 400);
        vm.assertEq(token.balanceOf(address(rewards)), 0);
    }

    function test_aPauseHoldsClaimsUntilTheOwnerEndsIt() public {
        publish(10, 20);
        by(GUARDIAN).pause();
        vm.expectRevert(PAUSED);
        claim(ALICE, 10, 20);
        by(OWNER).unpause();
        claim(ALICE, 10, 20);
    }
}
