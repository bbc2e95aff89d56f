// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import "./Base.sol";

contract RecoveryTest is Base {
    function testFuzz_aVetoRemovesTheRootAndThePublisher(bool byOwner) public {
        address vetoer = byOwner ? OWNER : GUARDIAN;
        publish(10, 20);
        bytes32 root = propose(0, 900);
        skip(DELAY - 1);
        vm.expectEmit();
        emit Rewards.Vetoed(root, vetoer);
        by(vetoer).veto(root);

        skip(1 days);
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(BOB, 0, 900);
        refused(Rewards.NotPublisher.selector, PUBLISHER);
        propose(0, 901);
        claim(ALICE, 10, 20);
        by(OWNER).setPublisher(PUBLISHER);
        // It must not pass for the root that takes its place.
        publish(11, 20);
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(BOB, 0, 900);
    }

    function test_onlyThePendingRootCanBeVetoed() public {
        bytes32 matured = publish(10, 20);
        refused(Rewards.RootNotPending.selector, matured);
        by(GUARDIAN).veto(matured);
        bytes32 pending = propose(11, 20);
        refused(Rewards.RootNotPending.selector, matured);
        by(GUARDIAN).veto(matured);
        refused(Rewards.RootNotPending.selector, bytes32("unknown"));
        by(GUARDIAN).veto("unknown");
        by(GUARDIAN).pause();
        by(GUARDIAN).veto(pending);
    }

    function testFuzz_aRemovedRootUsesNoAllowanceAndWaitsAfreshIfItReturns(bool vetoed) public {
        by(OWNER).setEmission(240);
        publish(10, 20);
        bytes32 root = propose(20, 20);
        if (vetoed) {
            by(GUARDIAN).veto(root);
            by(OWNER).setPublisher(PUBLISHER);
        } else {
            by(OWNER).withdrawRoot(root);
        }
        skip(DELAY);
        refused(Rewards.EmissionExceeded.selector, 51, 50);
        propose(31, 20);
        propose(20, 20);
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(ALICE, 20, 20);
        skip(DELAY);
        claim(ALICE, 20, 20);
    }

    function test_aWithdrawalTakesAllAboveAndResetsTheFloor() public {
        bytes32 good = publish(10, 20);
        bytes32 bad = publish(0, 500);
        publish(0, 600);
        bytes32 top = propose(0, 700);
        vm.expectEmit();
        emit Rewards.Withdrawn(top);
        by(OWNER).withdrawRoot(bad);

        vm.assertEq(rewards.rootCount(), 1);
        vm.assertEq(rewards.state().current.root, good);
        vm.assertEq(rewards.state().pending.root, 0);
        refused(Rewards.UnknownRoot.selector, top);
        by(OWNER).withdrawRoot(top);
        claim(ALICE, 10, 20);
        refused(Rewards.TotalFalls.selector, 29, 30);
        propose(9, 20);
        publish(11, 20);
        vm.expectRevert(Rewards.InvalidProof.selector);
        claim(BOB, 0, 500);
    }

    function test_withdrawingEveryRootCountsFromTheStartAgain() public {
        by(OWNER).setEmission(240);
        bytes32 root = publish(10, 20);
        by(OWNER).withdrawRoot(root);
        vm.assertEq(rewards.rootCount(), 0);
        refused(Rewards.EmissionExceeded.selector, 251, 250);
        propose(251, 0);
    }

    function test_honestAccountsArePaidInFullAfterATheft() public {
        publish(100, 200);
        claim(ALICE, 100, 200);
        bytes32 bad = leaf(THIEF, 500);
        by(PUBLISHER).propose(bad, 600, 0);
        skip(DELAY);
        rewards.claim(THIEF, 500, new bytes32[](0));
        by(OWNER).withdrawRoot(bad);

        vm.assertEq(rewards.state().totalClaimed, 600);
        // The counter no longer tells what is owed, so the whole total is kept back.
        vm.assertEq(rewards.surplus(), 100);
        refused(Rewards.TotalExceeded.selector, 200, 0);
        claim(BOB, 100, 200);

        vm.expectEmit();
        emit Rewards.WrittenOff(500);
        by(OWNER).writeOff(500);
        vm.assertEq(rewards.surplus(), 200);
        claim(BOB, 100, 200);
        vm.assertEq(rewards.claimed(THIEF), 500);
        // What was written off no longer counts as funding.
        refused(Rewards.Underfunded.selector, 501, 1);
        propose(301, 200);
    }

    function test_noMoreIsWrittenOffThanWasClaimed() public {
        publish(10, 20);
        claim(ALICE, 10, 20);
        refused(Rewards.WriteOffTooLarge.selector, 11, 10);
        by(OWNER).writeOff(11);
        by(OWNER).writeOff(10);
    }

    function test_theSurplusLeavesWhatAPendingRootPromises() public {
        publish(100, 200);
        claim(ALICE, 100, 200);
        propose(150, 250);
        refused(Rewards.FundsOwed.selector, 601, 600);
        by(OWNER).take(601);
        vm.expectEmit();
        emit Rewards.Taken(OWNER, 600);
        by(OWNER).take(600);

        vm.assertEq(token.balanceOf(OWNER), 600);
        skip(DELAY);
        claim(ALICE, 150, 250);
        claim(BOB, 150, 250);
    }

    function test_allThatIsLeftIsSurplusOnceEveryoneHasClaimed() public {
        publish(100, 0);
        claim(ALICE, 100, 0);
        by(OWNER).take(900);
    }

    function test_owedFundsAreTakenOnlyWhilePaused() public {
        publish(100, 200);
        by(OWNER).pause();
        by(OWNER).take(FUNDS);
        vm.assertEq(token.balanceOf(OWNER), FUNDS);
        vm.assertEq(rewards.surplus(), 0);
    }
}
